"""An older name for `linalg`."""

from collections.abc import Callable
from functools import partial

from priory._graph.array import Expression
from priory._graph.docstrings import described
from priory.pytensor._recording import missing_from
from priory.pytensor.tensor import linalg
from priory.pytensor.tensor.linalg import *  # noqa: F403


def _solver(side: str) -> Callable[..., Expression]:
    """Return `solve_triangular`, with the "lower" or the "upper" triangle as its default."""
    lower = side == "lower"
    details = (linalg.solve_triangular.__doc__ or "").partition("\n")[2]
    details = details.replace("lower : bool, default False", f"lower : bool, default {lower}")
    doc = f"Return the x for which ``a @ x == b``, reading the {side} triangle of `a`.\n{details}"
    solve = partial(linalg.solve_triangular, lower=lower)
    return described(solve, f"solve_{side}_triangular", __name__, doc)


solve_lower_triangular = _solver("lower")
solve_upper_triangular = _solver("upper")
__getattr__ = missing_from(__name__)
