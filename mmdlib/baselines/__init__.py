"""The methods that Iyer et al. (2014) compare with, behind the same ``fit`` and ``predict``.

The paper's two other baselines are settings of :class:`mmdlib.MMDQuantifier`: the median bandwidth,
and a Gaussian kernel of Zhang's width. See :doc:`/book/4-experiments/protocol`.
"""

from mmdlib.baselines._em import EM
from mmdlib.baselines._pe_dr import PEDR
from mmdlib.baselines._smo_mkl import SMOMKL

__all__ = ["EM", "PEDR", "SMOMKL"]
