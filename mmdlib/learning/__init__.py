r"""Section 3 of Iyer et al. (2014): learn the weights of a kernel :math:`\sum_j w_j k_j`.

:func:`learn_kernel` does it all. The other functions are its steps, which the chapters from
:doc:`/book/3-learning/learning-the-weights` onwards build by hand. Rows and classes are as in
:mod:`mmdlib.matching`. Ratios have an entry for each of the C classes; only the matrices
:math:`G_j = \hat A_j^\top \hat A_j` use the paper's c = C - 1 coordinates.

:func:`learn_widths` is not in the paper. It learns one Gaussian, with a width for each column.
"""

from mmdlib.learning.cutting_planes import Round, cutting_planes
from mmdlib.learning.learner import LearntKernel, learn_kernel
from mmdlib.learning.linear_solver import Separation, best_separation
from mmdlib.learning.oracle import most_violated
from mmdlib.learning.program import Cuts, TrainingSets
from mmdlib.learning.training_sets import training_sets
from mmdlib.learning.widths import learn_widths

__all__ = [
    "Cuts",
    "LearntKernel",
    "Round",
    "Separation",
    "TrainingSets",
    "best_separation",
    "cutting_planes",
    "learn_kernel",
    "learn_widths",
    "most_violated",
    "training_sets",
]
