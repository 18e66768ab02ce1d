"""Estimate the share of each class in unlabelled data, with kernel mean embeddings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmdlib._toolkit.estimators.audit import AuditQuantifier
    from mmdlib._toolkit.estimators.auto import AutoQuantifier
    from mmdlib._toolkit.estimators.mkl import MKLQuantifier
    from mmdlib._toolkit.estimators.mmd import MMDQuantifier
    from mmdlib._toolkit.estimators.quantifier import Quantifier
    from mmdlib._toolkit.estimators.two_sample import two_sample_test
    from mmdlib._toolkit.notices import Notice
    from mmdlib._toolkit.result import Estimate

__version__ = "0.2.0"
__all__ = [
    "AuditQuantifier",
    "AutoQuantifier",
    "Estimate",
    "MKLQuantifier",
    "MMDQuantifier",
    "Notice",
    "Quantifier",
    "two_sample_test",
]

# Names are imported on first use, so that `mmdlib --help` waits for neither NumPy nor Numba.
_HOMES = {
    "AuditQuantifier": "estimators.audit",
    "AutoQuantifier": "estimators.auto",
    "Estimate": "result",
    "MKLQuantifier": "estimators.mkl",
    "MMDQuantifier": "estimators.mmd",
    "Notice": "notices",
    "Quantifier": "estimators.quantifier",
    "two_sample_test": "estimators.two_sample",
}
_SMALL_LIBRARY = ("bounds", "kernels", "learning", "matching", "simplex")
_MODULES = (*_SMALL_LIBRARY, "baselines", "datasets", "discrepancy")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"mmdlib._toolkit.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"mmdlib.{name}")
    raise AttributeError(f"module 'mmdlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
