"""What `priory.pymc` offers for results."""

from priory.pymc._predictive import draw, sample_posterior_predictive, sample_prior_predictive
from priory.pymc._result import Result, plot_posterior, plot_trace, summary

traceplot = plot_trace

__all__ = [
    "Result",
    "draw",
    "plot_posterior",
    "plot_trace",
    "sample_posterior_predictive",
    "sample_prior_predictive",
    "summary",
    "traceplot",
]
