"""The top-level names of variational inference, which load when they are first used."""

import importlib
from typing import Any

from priory.pymc._minibatch import Minibatch

__all__ = ["Minibatch"]

LAZY = (
    *("ADVI", "ASVGD", "FullRankADVI", "ImplicitGradient", "Inference", "KLqp", "SVGD", "fit"),
    *("Approximation", "Empirical", "FullRank", "Group", "MeanField", "sample_approx"),
    *("adadelta", "adagrad", "adagrad_window", "adam", "adamax", "rmsprop", "sgd"),
    *("apply_momentum", "apply_nesterov_momentum", "momentum", "nesterov_momentum"),
    *("norm_constraint", "total_norm_constraint"),
    *("approximations", "callbacks", "inference", "opvi", "updates"),
)


def __getattr__(name: str) -> Any:
    if name not in LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("priory.pymc.variational"), name)
