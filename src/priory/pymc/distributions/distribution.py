"""The classes from which the distributions derive, for `isinstance` and annotations."""

import numpy as np

from priory._distributions.discrete.choices import PointMass
from priory._graph.array import Expression, Operand, as_expression
from priory.pymc._random import RandomVariable
from priory.pymc._variable import Variable

Distribution = Variable


class Continuous(Distribution):
    """A distribution of real numbers. For one of your own, use `CustomDist`."""


class Discrete(Distribution):
    """A distribution of whole numbers. For one of your own, use `CustomDist`."""

    is_discrete = True


class PositiveContinuous(Continuous):
    """A distribution that is sampled on the log scale."""


class UnitContinuous(Continuous):
    """A distribution that is sampled on the logit scale."""


class BoundedContinuous(Continuous):
    """A distribution whose parameters bound it."""


class CircularContinuous(Continuous):
    """A distribution of angles."""


class DiracDelta(Discrete):
    """A variable that always has one value.

    Support: `c` alone. Probability::

        f(x) = 1 if x == c else 0

    Parameters
    ----------
    c : tensor_like
        The value. The variable is an integer if this is one, and otherwise a float.
    """

    @staticmethod
    def distribution_from(c: Operand) -> PointMass:  # type: ignore[override]
        return PointMass(as_expression(c))


def support_point(rv: RandomVariable) -> Expression:
    """Return the point of a variable's support at which samplers start by default.

    Parameters
    ----------
    rv : random variable
        From ``.dist()`` or a model.

    Returns
    -------
    Expression
        In the variable's shape and dtype. For most distributions it is the mean.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> support_point(pm.Gamma.dist(6, 2, shape=2)).eval()
    array([3., 3.])
    """
    point: Expression = np.broadcast_to(rv.distribution.support_point(), rv.shape)  # type: ignore[assignment]
    return point.astype(rv.dtype)


moment = support_point
