"""The transforms of `pymc.distributions.transforms`, under the names that they have here."""

from priory.pymc.distributions.transforms import (
    ChainedTransform,
    CircularTransform,
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
    RVTransform,
    SimplexTransform,
    Transform,
)

__all__ = [
    "ChainedTransform",
    "CircularTransform",
    "IntervalTransform",
    "LogOddsTransform",
    "LogTransform",
    "RVTransform",
    "SimplexTransform",
    "Transform",
]
