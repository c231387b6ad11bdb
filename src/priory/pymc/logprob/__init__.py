"""Scores values under a random variable, or under an expression of one."""

from priory.pymc.logprob.basic import icdf, logccdf, logcdf, logp

__all__ = ["icdf", "logccdf", "logcdf", "logp"]
