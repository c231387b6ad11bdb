"""Pictures of fits, traces and estimates. They need the ``plot`` extra.

Each function draws on the matplotlib axes that it is given, or on new ones, and returns them.
"""

try:
    import matplotlib as _matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("priory.plot needs matplotlib; install priory's `plot` extra") from error

from priory.plot._dependence import partial_dependence
from priory.plot._estimators import calibration, prediction_bands, relevance
from priory.plot._fits import data, history, predictive_histogram, probability_map, uncertainty_map
from priory.plot._traces import pair, posterior, running_estimate, trace

__all__ = [
    "calibration",
    "data",
    "history",
    "pair",
    "partial_dependence",
    "posterior",
    "prediction_bands",
    "predictive_histogram",
    "probability_map",
    "relevance",
    "running_estimate",
    "trace",
    "uncertainty_map",
]
