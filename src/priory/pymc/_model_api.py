"""What `priory.pymc` offers for models."""

from priory.pymc._context import modelcontext
from priory.pymc._data import Data, get_data, set_data
from priory.pymc._model import Model
from priory.pymc._named import Deterministic, Potential
from priory.pymc.model_graph import model_to_graphviz, model_to_mermaid, model_to_networkx
from priory.pymc.printing import (
    model_table,
    str_for_data_var,
    str_for_dist,
    str_for_model,
    str_for_potential_or_deterministic,
)
from priory.pymc.tuning import find_MAP

# The version of PyMC whose meanings are followed, since scripts compare it with one of PyMC's.
__version__ = "6.5.0+priory"

MutableData = ConstantData = Data

__all__ = [
    "ConstantData",
    "Data",
    "Deterministic",
    "Model",
    "MutableData",
    "Potential",
    "__version__",
    "find_MAP",
    "get_data",
    "model_table",
    "model_to_graphviz",
    "model_to_mermaid",
    "model_to_networkx",
    "modelcontext",
    "set_data",
    "str_for_data_var",
    "str_for_dist",
    "str_for_model",
    "str_for_potential_or_deterministic",
]
