"""Functions of expressions, and shared variables."""

from priory.pytensor._recording import missing_from as _missing_from
from priory.pytensor.compile.builders import OpFromGraph
from priory.pytensor.compile.function import Function, In, Out, function
from priory.pytensor.compile.mode import Mode, get_default_mode, get_mode
from priory.pytensor.compile.ops import as_op, wrap_py
from priory.pytensor.compile.sharedvalue import SharedVariable, shared

__all__ = [
    "Function", "In", "Mode", "OpFromGraph", "Out", "SharedVariable", "as_op", "function",
    "get_default_mode", "get_mode", "shared", "wrap_py",
]  # fmt: skip
__getattr__ = _missing_from(__name__)
