"""PyTensor's functions of arrays. They take expressions, arrays or numbers.

In their docstrings, a ``tensor_like`` is any of those, or nested lists of them. *Data* are numbers,
shared variables such as ``pm.Data``, and expressions of those alone. Every dtype is widened to
bool, int64 or float64.

Examples
--------
>>> import priory.pytensor.tensor as pt
>>> pt.zeros(3)[1].set(2.0).cumsum().eval()
array([0., 2., 2.])
"""

import importlib as _importlib

from numpy import e, euler_gamma, inf, nan, newaxis, pi

from priory.pytensor._recording import missing_from as _missing_from
from priory.pytensor.gradient import grad, hessian, jacobian
from priory.pytensor.graph import Constant, Op, Variable
from priory.pytensor.tensor import (
    basic,
    extra_ops,
    linalg,
    math,
    nlinalg,
    random,
    sharedvar,
    signal,
    slinalg,
    special,
    subtensor,
    type,
    variable,
)
from priory.pytensor.tensor.basic import *
from priory.pytensor.tensor.einsum import *
from priory.pytensor.tensor.extra_ops import *
from priory.pytensor.tensor.functional import *
from priory.pytensor.tensor.interpolate import *
from priory.pytensor.tensor.math import *
from priory.pytensor.tensor.pad import *
from priory.pytensor.tensor.shape import *
from priory.pytensor.tensor.sort import *
from priory.pytensor.tensor.subtensor import *
from priory.pytensor.tensor.type import *
from priory.pytensor.tensor.variable import *

# The first import of a module puts it in its package, where this one would hide a function.
_importlib.import_module(f"{__name__}.var")
var = math.var

__all__ = [
    "Constant", "Op", "Variable", "basic", "e", "euler_gamma", "extra_ops", "grad", "hessian",
    "inf", "jacobian", "linalg", "math", "nan", "newaxis", "nlinalg", "pi", "random", "sharedvar",
    "signal", "slinalg", "special", "subtensor", "type", "variable",
]  # fmt: skip
__all__ += [name for name in dir() if not name.startswith("_") and name not in __all__]
__getattr__ = _missing_from(__name__)
