"""The class of shared tensors."""

from priory._graph.array import Source

TensorSharedVariable = Source
