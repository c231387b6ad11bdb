"""Custom operations can be imported, and not used."""

from inspect import Signature
from typing import Any, NoReturn

from priory._graph.errors import UnsupportedError
from priory.pytensor._recording import NO_CUSTOM_OPS


class Unsupported:
    """A subclass can be defined, so that a script gets as far as the line that needs it."""

    __signature__ = Signature()  # there are no arguments with which one can be made

    def __new__(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(f"a custom PyTensor Op ({cls.__name__})", NO_CUSTOM_OPS)


class Op(Unsupported):
    """Not supported: a sampler's compiled loop cannot call Python."""
