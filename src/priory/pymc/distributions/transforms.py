"""PyMC's transforms, for the `transform` and `default_transform` of a variable.

Examples
--------
>>> import priory.pymc as pm
>>> pm.distributions.transforms.ordered.backward([1.0, 0.0, 0.0]).eval()
array([1., 2., 3.])
"""

import copy
import os
from abc import ABC
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from priory._distributions import bijections
from priory._distributions.array_bijections import (
    CholeskyCorrTransform,
    CholeskyCovPacked,
    CholeskyCovTransform,
    ZeroSumTransform,
)
from priory._distributions.base import as_real
from priory._distributions.bijections import Chain, LogExpM1, Ordered, SumTo1
from priory._graph.array import Expression, Operand, apply
from priory._graph.gradient import gradient
from priory._graph.node import Node, replace, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.movement import along, stack
from priory._graph.ops.reductions import total

__all__ = [
    "Chain",
    "CholeskyCorrTransform",
    "CholeskyCovPacked",
    "CholeskyCovTransform",
    "Interval",
    "Ordered",
    "Transform",
    "ZeroSumTransform",
    "circular",
    "log",
    "log_exp_m1",
    "logodds",
    "ordered",
    "simplex",
    "sum_to_1",
]

BoundsFunction: TypeAlias = Callable[..., tuple[Operand | None, Operand | None]]


def _stand_in(like: Node, key: bytes) -> Node:
    return variable(key, like.shape)


def _log_stretch(image: Node, stand_in: Node, free: Node, ndim_supp: int) -> Node:
    """Return the log determinant of the Jacobian of `image` by `stand_in`, at `free`."""
    if image.shape != free.shape:
        raise ValueError(
            f"backward takes shape {free.shape} to {image.shape}, so its Jacobian is not square; "
            "define log_jac_det"
        )
    if ndim_supp == 0:
        stretch = el.log(el.absolute(gradient(total(image), [stand_in])[0]))
    else:
        outputs = (total(along(image, -1, entry)) for entry in range(image.shape[-1]))
        rows = [gradient(output, [stand_in])[0] for output in outputs]
        stretch = linalg.slogdet(stack(rows, -2))[1]
    return replace([stretch], {stand_in: free})[0]


class Transform(bijections.Bijection, ABC):
    """The base of a transform of your own: define `name`, `forward` and `backward`.

    `forward` leads to the unconstrained scale, and `backward` from it. Each takes a value and then
    ``*inputs``: two Nones, and the distribution's parameters. Either define `log_jac_det` too, or
    set `ndim_supp` to 0 (entry by entry) or 1 (along the last axis), and `backward` is
    differentiated.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> class Tanh(pm.distributions.transforms.Transform):
    ...     name, ndim_supp = "tanh", 0
    ...     def forward(self, value, *inputs):
    ...         return 0.5 * pm.math.log((1 + value) / (1 - value))
    ...     def backward(self, value, *inputs):
    ...         return pm.math.tanh(value)
    >>> print(Tanh().log_jac_det(1.0).eval().round(4))
    -0.8676
    """

    ndim_supp: int | None = None

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        """Return the log of the volume by which `backward` stretches, by differentiating it."""
        if self.ndim_supp not in (0, 1):
            raise NotImplementedError(
                f"the transform {self!r} has ndim_supp={self.ndim_supp}; set it to 0 or 1, or "
                "define log_jac_det"
            )
        free = as_real(value)
        stand_in = apply(_stand_in, free, os.urandom(16))
        return apply(_log_stretch, self.backward(stand_in, *inputs), stand_in, free, self.ndim_supp)


class Interval(bijections.Interval):
    """For numbers between two ends: the logit of the share of the way, or the log of a distance.

    Parameters
    ----------
    lower, upper : array_like, optional
        None, or an infinity, is an open end.
    bounds_fn : callable, optional
        In their place: ``bounds_fn(rng, size, *parameters)`` returns the two ends, from the
        parameters of the variable's distribution.
    """

    def __init__(
        self,
        lower: Operand | None = None,
        upper: Operand | None = None,
        *,
        bounds_fn: BoundsFunction | None = None,
    ) -> None:
        super().__init__(lower, upper)
        self.bounds_fn = bounds_fn
        if bounds_fn is not None:
            if lower is not None or upper is not None:
                raise ValueError("Interval was given both bounds_fn and an end; pass one kind")
            return
        low, high = (end.node for end in self._ends(()))
        if not (low.is_constant and high.is_constant):
            return
        if np.isinf(low.value).all() and np.isinf(high.value).all():
            raise ValueError("Interval needs a finite lower or upper, or bounds_fn")
        if not np.all(low.value < high.value):
            raise ValueError(f"Interval needs lower < upper, got {low.value} and {high.value}")

    def bounds(self, *inputs: Any) -> tuple[Operand | None, Operand | None]:
        return super().bounds() if self.bounds_fn is None else self.bounds_fn(*inputs)

    def substituted(self, new: Callable[[Any], Any]) -> Self:
        other = copy.copy(self)
        other.lower, other.upper = new((self.lower, self.upper))
        return other


class IntervalTransform(Interval):
    """`Interval`, with the function that returns the ends as its only argument.

    Parameters
    ----------
    args_fn : callable
        ``args_fn(rng, size, *parameters)`` returns the lower and upper ends, of which None is open.
        Its first two arguments are None.
    """

    def __init__(self, args_fn: BoundsFunction) -> None:
        super().__init__(bounds_fn=args_fn)


CholeskyCorr = CholeskyCorrTransform
ChainedTransform = Chain
RVTransform = Transform
CircularTransform = bijections.Circular
SimplexTransform = bijections.Simplex
LogTransform = bijections.Log
LogOddsTransform = bijections.LogOdds

for _kind in bijections.Bijection.__subclasses__():
    Transform.register(_kind)

circular = CircularTransform()
log = LogTransform()
log_exp_m1 = LogExpM1()
logodds = LogOddsTransform()
simplex = SimplexTransform()
ordered = univariate_ordered = multivariate_ordered = Ordered()
sum_to_1 = univariate_sum_to_1 = multivariate_sum_to_1 = SumTo1()
