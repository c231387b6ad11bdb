"""What `priory.pymc` offers for results."""

from typing import Any

from priory.pymc._conversion import predictions_to_inference_data, to_inference_data
from priory.pymc._pointwise import compute_deterministics, compute_log_likelihood, compute_log_prior
from priory.pymc._predictive import draw, sample_posterior_predictive, sample_prior_predictive
from priory.pymc._reports import of_arviz, plot_posterior, plot_trace, summary
from priory.pymc._result import Result

traceplot = plot_trace

__all__ = [
    "Result",
    "compute_deterministics",
    "compute_log_likelihood",
    "compute_log_prior",
    "draw",
    "plot_posterior",
    "plot_trace",
    "predictions_to_inference_data",
    "sample_posterior_predictive",
    "sample_prior_predictive",
    "summary",
    "to_inference_data",
    "traceplot",
]

_STATISTICS = """
    apply_test_function autocorr autocov bayes_factor bfmi compare ess hdi kde loo loo_pit mcse
    psens psislw r2_samples r2_score rhat waic weight_predictions
"""
_PLOTS = """
    autocorr bf bpv compare density dist dist_comparison dot ecdf elpd energy ess forest hdi kde
    khat lm loo_pit mcse pair parallel ppc rank separation ts violin
"""
# ArviZ's functions. A list, so that a misspelt name does not import ArviZ.
LAZY = frozenset([*_STATISTICS.split(), *(f"plot_{name}" for name in _PLOTS.split())])


def __getattr__(name: str) -> Any:
    if name not in LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return of_arviz(name)
