"""Scores values under a random variable, or under an expression of one."""

from priory.pymc.logprob import transforms, utils
from priory.pymc.logprob.basic import conditional_logp, icdf, logccdf, logcdf, logp

__all__ = ["conditional_logp", "icdf", "logccdf", "logcdf", "logp", "transforms", "utils"]
