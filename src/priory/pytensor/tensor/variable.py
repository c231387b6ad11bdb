"""The classes of tensors, for annotations and `isinstance`."""

from priory._graph.array import Expression, Operand
from priory.pytensor.graph.basic import Constant

__all__ = ["TensorConstant", "TensorLike", "TensorVariable"]

TensorVariable = Expression
TensorConstant = Constant
TensorLike = Operand
