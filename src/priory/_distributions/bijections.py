"""One-to-one maps between a support and an unconstrained scale, written as expressions.

They are PyMC's transforms, and so `forward` leads away from the support.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from priory._distributions.docstrings import inherit_docstrings
from priory._distributions.transforms import Ends
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.functions import (
    arctan2,
    exp,
    expm1,
    log,
    log1p,
    log_softmax,
    sigmoid,
    softplus,
    zeros_like,
)
from priory._graph.node import FLOAT, Node
from priory._graph.numpy_rules import shapes
from priory._graph.ops import elementwise as el


def _real(value: Operand) -> Expression:
    return as_expression(value).astype(FLOAT)


def _joined(*parts: Expression) -> Expression:
    return apply(shapes.concatenate, parts, -1)


class Bijection:
    """A change of variables under which a sampler meets no boundary.

    A subclass defines the three methods. Each also takes `inputs`: two Nones, where PyMC has a
    generator and a size, and then the distribution's parameters.

    Attributes
    ----------
    name : str
        On the unconstrained scale, a variable ``x`` is called ``x_NAME__``.
    ndim_supp : int
        How many last axes the map mixes.
    """

    name = "transformed"
    ndim_supp: int | None = 0

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        inherit_docstrings(cls)

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        """Return the unconstrained point that stands for a value of the support.

        Parameters
        ----------
        value : tensor_like
            A value of the support.
        *inputs
            What a model passes: two Nones, and then the parameters of the variable's distribution.

        Returns
        -------
        Expression
            It has fewer entries than `value` if those are bound by a constraint, such as a sum.
        """
        raise UnsupportedError(f"a transform with no forward method ({type(self).__name__})")

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        """Return the value of the support that an unconstrained point stands for.

        Parameters
        ----------
        value : tensor_like
            A point on the unconstrained scale.
        *inputs
            What a model passes: two Nones, and then the parameters of the variable's distribution.

        Returns
        -------
        Expression
            The value that `forward` takes to this point.
        """
        raise UnsupportedError(f"a transform with no backward method ({type(self).__name__})")

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        """Return the log of the volume by which `backward` stretches.

        Parameters
        ----------
        value : tensor_like
            A point on the unconstrained scale.
        *inputs
            What a model passes: two Nones, and then the parameters of the variable's distribution.

        Returns
        -------
        Expression
            The log of the absolute determinant of the Jacobian. It has the shape of `value`,
            without the axes that the map mixes.
        """
        raise UnsupportedError(f"a transform with no log_jac_det method ({type(self).__name__})")

    def substituted(self, new: Callable[[Any], Any]) -> Self:
        """Return a copy in which each expression, such as a bound, has been replaced.

        Parameters
        ----------
        new : callable
            Returns the replacement of an expression, or of a structure that holds some.

        Returns
        -------
        Transform
            Of the same class.
        """
        other = copy.copy(self)
        vars(other).update(new(vars(self)))
        return other

    def __repr__(self) -> str:
        return type(self).__name__


class Log(Bijection):
    """For positive numbers: the logarithm."""

    name = "log"

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return log(value)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return exp(value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return _real(value)


class LogExpM1(Bijection):
    """For positive numbers: the inverse of the softplus."""

    name = "log_exp_m1"

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return _real(value) + log(-expm1(-_real(value)))

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return softplus(value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return -softplus(-_real(value))


class LogOdds(Bijection):
    """For numbers between 0 and 1: the logit."""

    name = "logodds"

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return log(value) - log1p(-_real(value))

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return sigmoid(value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return -softplus(value) - softplus(-_real(value))


def _free_of_interval(x: Node, low: Node, high: Node) -> Node:
    ends = Ends(low, high)
    part = ends.part_of(x)
    return ends.by_kind(el.log(x - low) - el.log(high - x), el.log(part), part)


def _value_in_interval(free: Node, low: Node, high: Node) -> Node:
    return Ends(low, high).value_of(free)


def _interval_log_jacobian(free: Node, low: Node, high: Node) -> Node:
    return Ends(low, high).log_jacobian(free)


class Interval(Bijection):
    """The logit of the share of the way between two ends, or the log of the distance from one."""

    name = "interval"

    def __init__(self, lower: Operand | None = None, upper: Operand | None = None) -> None:
        self.lower = lower
        self.upper = upper

    def bounds(self, *inputs: Any) -> tuple[Operand | None, Operand | None]:
        """Return the ends of the interval.

        Parameters
        ----------
        *inputs
            What a model passes: two Nones, and then the parameters of the variable's distribution.

        Returns
        -------
        lower, upper : tensor_like or None
            None is an open end.
        """
        return self.lower, self.upper

    def _ends(self, inputs: Sequence[Any]) -> tuple[Expression, Expression]:
        lower, upper = self.bounds(*inputs)
        return _real(-np.inf if lower is None else lower), _real(np.inf if upper is None else upper)

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return apply(_free_of_interval, _real(value), *self._ends(inputs))

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return apply(_value_in_interval, _real(value), *self._ends(inputs))

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return apply(_interval_log_jacobian, _real(value), *self._ends(inputs))


class Circular(Bijection):
    """For angles: any number stands for its angle between -pi and pi."""

    name = "circular"

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return _real(value)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return arctan2(apply(el.sin, value), apply(el.cos, value))

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return zeros_like(_real(value))


class Simplex(Bijection):
    """For shares that add up to 1: their centred log-ratios (Aitchison, 1982), without the last."""

    name = "simplex"
    ndim_supp = 1

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        logs = log(value)
        return logs[..., :-1] - logs.mean(axis=-1, keepdims=True)

    def _log_shares(self, value: Operand) -> Expression:
        free = _real(value)
        return log_softmax(_joined(free, -free.sum(axis=-1, keepdims=True)), axis=-1)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return exp(self._log_shares(value))

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        logs = self._log_shares(value)
        return logs.sum(axis=-1) + log(logs.shape[-1])


class SumTo1(Bijection):
    """For numbers that add up to 1: all but the last."""

    name = "sumto1"
    ndim_supp = 1

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return _real(value)[..., :-1]

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        free = _real(value)
        return _joined(free, 1 - free.sum(axis=-1, keepdims=True))

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return zeros_like(_real(value)).sum(axis=-1)


class Ordered(Bijection):
    """For numbers in order along the last axis: the least, and the logarithm of each gap.

    Parameters
    ----------
    positive : bool
        Whether the least is positive, and so is replaced by its logarithm.
    ascending : bool
        Whether the least comes first.
    """

    name = "ordered"
    ndim_supp = 1

    def __init__(self, positive: bool = False, ascending: bool = True) -> None:
        self.positive = positive
        self.ascending = ascending

    def _turned(self, x: Expression) -> Expression:
        return x if self.ascending else x[..., ::-1]

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        x = self._turned(_real(value))
        least = log(x[..., :1]) if self.positive else x[..., :1]
        return _joined(least, log(x[..., 1:] - x[..., :-1]))

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        free = _real(value)
        gaps = exp(free) if self.positive else _joined(free[..., :1], exp(free[..., 1:]))
        return self._turned(gaps.cumsum(axis=-1))

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        free = _real(value)
        return (free if self.positive else free[..., 1:]).sum(axis=-1)


class Chain(Bijection):
    """Several transforms, whose `forward` maps are applied in order.

    Parameters
    ----------
    transform_list : sequence of Transform
        The first acts on the support, and the last gives the unconstrained point.
    """

    name = "chain"

    def __init__(self, transform_list: Sequence[Bijection]) -> None:
        self.transform_list = list(transform_list)
        self.ndim_supp = max(each.ndim_supp or 0 for each in self.transform_list)

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        for each in self.transform_list:
            value = each.forward(value, *inputs)
        return as_expression(value)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        for each in reversed(self.transform_list):
            value = each.backward(value, *inputs)
        return as_expression(value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        terms = []
        for each in reversed(self.transform_list):
            terms.append(as_expression(each.log_jac_det(value, *inputs)))
            value = each.backward(value, *inputs)
        batch_ndim = min(term.ndim for term in terms)
        by_event = [term.sum(axis=tuple(range(batch_ndim, term.ndim))) for term in terms]
        return sum(by_event[1:], by_event[0])
