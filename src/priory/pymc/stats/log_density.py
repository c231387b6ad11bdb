"""Pointwise log densities at a posterior's draws."""

from priory.pymc._pointwise import compute_log_likelihood, compute_log_prior

__all__ = ["compute_log_likelihood", "compute_log_prior"]
