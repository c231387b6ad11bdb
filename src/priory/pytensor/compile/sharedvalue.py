"""Data that can be replaced, outside any model."""

from typing import Any

import numpy as np

from priory._graph.array import Expression, Source, as_constant
from priory._graph.errors import UnsupportedError

SharedVariable = Source


def shared(
    value: Any,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    *,
    borrow: bool = False,
    shape: Any = None,
    broadcastable: Any = None,
) -> Source:
    """Return a copy of `value` that `set_value` can replace. Every expression of it follows.

    Parameters
    ----------
    value : array_like
        It fixes the dtype and the number of axes. An expression or a random generator is refused.
    name : str, optional
    strict, allow_downcast, borrow, shape, broadcastable : optional
        Accepted and ignored.

    Returns
    -------
    SharedVariable

    Examples
    --------
    >>> from priory import pytensor
    >>> x = pytensor.shared([1.0, 2.0])
    >>> total = x.sum()
    >>> x.set_value([1.0, 2.0, 4.0])
    >>> print(total.eval())
    7.0
    """
    if isinstance(value, Expression):
        raise TypeError(f"shared takes numbers, not the expression {value!r}; pass its .eval()")
    if isinstance(value, np.random.Generator | np.random.RandomState):
        raise UnsupportedError("a shared generator", "pass random_seed= to pm.draw or pm.compile")
    source = Source(as_constant(repr(name) if name else "a shared variable", value, allow_nan=True))
    source.name = name
    return source
