"""What `priory.pymc` offers for models."""

from priory.pymc._context import modelcontext
from priory.pymc._data import Data, get_data, set_data
from priory.pymc._model import Model
from priory.pymc._named import Deterministic, Potential
from priory.pymc.blocking import DictToArrayBijection
from priory.pymc.exceptions import ImputationWarning, SamplingError, ShapeError, ShapeWarning
from priory.pymc.func_utils import find_constrained_prior
from priory.pymc.model.core import Point, compile_fn
from priory.pymc.model.transform.conditioning import do, observe
from priory.pymc.model_graph import model_to_graphviz, model_to_mermaid, model_to_networkx
from priory.pymc.printing import (
    model_table,
    str_for_data_var,
    str_for_dist,
    str_for_model,
    str_for_potential_or_deterministic,
)
from priory.pymc.tuning import find_hessian, find_MAP, guess_scaling, trace_cov
from priory.pymc.util import drop_warning_stat

# The version of PyMC whose meanings are followed, since scripts compare it with one of PyMC's.
__version__ = "6.5.0+priory"

MutableData = ConstantData = Data

__all__ = [
    "ConstantData",
    "Data",
    "Deterministic",
    "DictToArrayBijection",
    "ImputationWarning",
    "Model",
    "MutableData",
    "Point",
    "Potential",
    "SamplingError",
    "ShapeError",
    "ShapeWarning",
    "__version__",
    "compile_fn",
    "do",
    "drop_warning_stat",
    "find_MAP",
    "find_constrained_prior",
    "find_hessian",
    "get_data",
    "guess_scaling",
    "model_table",
    "model_to_graphviz",
    "model_to_mermaid",
    "model_to_networkx",
    "modelcontext",
    "observe",
    "set_data",
    "str_for_data_var",
    "str_for_dist",
    "str_for_model",
    "str_for_potential_or_deterministic",
    "trace_cov",
]
