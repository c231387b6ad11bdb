"""What models use of PyTensor, with no compiler: ``import priory.pytensor.tensor as pt``.

Examples
--------
>>> from priory import pytensor
>>> x = pytensor.tensor.vector("x")
>>> slope = pytensor.function([x], pytensor.grad((x**2).sum(), x))
>>> slope([1, 2, 3])
array([2., 4., 6.])
"""

from priory._graph.describe import debugprint as dprint
from priory.pytensor import compile, gradient, graph, printing, raise_op, sparse, tensor
from priory.pytensor._recording import missing_from as _missing_from
from priory.pytensor.compile import In, Mode, OpFromGraph, Out, function, get_mode, shared, wrap_py
from priory.pytensor.compile.ops import wrap_jax
from priory.pytensor.configdefaults import config
from priory.pytensor.gradient import Lop, Rop, grad, pullback, pushforward
from priory.pytensor.graph import Variable, clone_replace, graph_replace
from priory.pytensor.ifelse import ifelse
from priory.pytensor.printing import pp, pprint
from priory.pytensor.scan import foldl, foldr, map, reduce, scan

__version__ = "3.4.1+priory"  # the release whose behaviour is followed
__all__ = [
    "In", "Lop", "Mode", "OpFromGraph", "Out", "Rop", "Variable", "clone_replace", "compile",
    "config", "dprint", "foldl", "foldr", "function", "get_mode", "grad", "gradient", "graph",
    "graph_replace", "ifelse", "map", "pp", "pprint", "printing", "pullback", "pushforward",
    "raise_op", "reduce", "scan", "shared", "sparse", "tensor", "wrap_jax", "wrap_py",
]  # fmt: skip
__getattr__ = _missing_from(__name__)
