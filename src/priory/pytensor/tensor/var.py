"""The name that `variable` had in early releases of PyTensor 2."""

from priory.pytensor.tensor.variable import TensorConstant, TensorVariable

__all__ = ["TensorConstant", "TensorVariable"]
