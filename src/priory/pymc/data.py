"""The data of a model."""

from priory.pymc._data import Data, get_data
from priory.pymc._minibatch import Minibatch

MutableData = ConstantData = Data

__all__ = ["ConstantData", "Data", "Minibatch", "MutableData", "get_data"]
