"""Draws from the prior, and predictions."""

from priory.pymc._predictive import draw, sample_posterior_predictive, sample_prior_predictive

__all__ = ["draw", "sample_posterior_predictive", "sample_prior_predictive"]
