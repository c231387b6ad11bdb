"""What `priory.pymc` offers for models."""

from priory.pymc._model import Data, Deterministic, Model, Potential, set_data
from priory.pymc.tuning import find_MAP

MutableData = ConstantData = Data

__all__ = [
    "ConstantData",
    "Data",
    "Deterministic",
    "Model",
    "MutableData",
    "Potential",
    "find_MAP",
    "set_data",
]
