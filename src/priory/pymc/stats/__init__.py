"""Pointwise log densities, and ArviZ's statistics, which are imported when one is first used."""

from typing import Any

from priory.pymc._pointwise import compute_log_likelihood, compute_log_prior
from priory.pymc._reports import of_arviz as _of_arviz

__all__ = ["compute_log_likelihood", "compute_log_prior"]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or name == "log_density":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _of_arviz(name)
