"""The transforms of `pymc.distributions.transforms`, under the names that they have here."""

from priory.pymc.distributions.transforms import Chain as ChainedTransform
from priory.pymc.distributions.transforms import (
    CircularTransform,
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
    SimplexTransform,
    Transform,
)

__all__ = [
    "ChainedTransform",
    "CircularTransform",
    "IntervalTransform",
    "LogOddsTransform",
    "LogTransform",
    "SimplexTransform",
    "Transform",
]
