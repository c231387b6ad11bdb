"""Draws from the posterior."""

from priory.pymc._sampling import init_nuts, sample

__all__ = ["init_nuts", "sample"]
