"""A function of one case, applied to a batch."""

import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from priory._graph.array import Operand, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.record import walk_records
from priory.pytensor.graph.replace import batched, core_of

__all__ = ["vectorize"]


def vectorize(func: Callable[..., Any], signature: str | None = None) -> Callable[..., Any]:
    """Turn a function of one case into a function of a batch of cases.

    Parameters
    ----------
    func : callable
        It takes and returns expressions, and may not make a random variable. It is called once for
        each batch, on variables that stand for one case.
    signature : str, optional
        The axes of one case of each input, such as ``"(m,n),(n)->(m)"``. Only their number is read.
        By default each case is a scalar.

    Returns
    -------
    callable
        Its inputs may have further axes in front, which broadcast, and lead each result.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> spread = pt.vectorize(lambda row: row.max() - row.min(), "(n)->()")
    >>> spread([[1, 5], [2, 3]]).eval()
    array([4, 1])
    """

    @wraps(func)
    def function(*inputs: Operand) -> Any:
        ndims = [0] * len(inputs)
        if signature is not None:
            groups = re.findall(r"\(([^)]*)\)", signature.partition("->")[0])
            ndims = [len(re.findall(r"\w+", group)) for group in groups]
        if len(ndims) != len(inputs):
            raise TypeError(f"the signature {signature!r} does not suit {len(inputs)} inputs")
        cores = [apply(core_of, x, n, os.urandom(16)) for x, n in zip(inputs, ndims, strict=True)]
        returned = func(*cores)
        is_several = isinstance(returned, list | tuple)
        outputs = list(map(as_expression, returned if is_several else [returned]))
        order = walk_records(outputs, stop=lambda x: hasattr(x, "declaration"))
        given = set(walk_records(cores))
        if any(x.is_random and not hasattr(x, "declaration") and x not in given for x in order):
            raise UnsupportedError("vectorize of a function that draws", "give the draw a shape")
        results = [apply(batched, y, cores, inputs) for y in outputs]
        return results if is_several else results[0]

    return function
