"""What every Gaussian process has."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory.pymc.gp import mean
from priory.pymc.gp._covariance import BaseCovariance, Constant

Given: TypeAlias = Mapping[str, Any] | None

ZERO_MEAN = mean.Zero()
ZERO_COVARIANCE = Constant(0.0)


class Base:
    """A process with a mean function and a covariance function. Two of one kind can be added.

    Parameters
    ----------
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : covariance function, optional
        The prior covariance, from `pm.gp.cov`; by default 0.
    """

    _remembered: ClassVar[tuple[str, ...]] = ()  # the attributes that `conditional` needs
    _set_by: ClassVar[str] = "prior"

    def __init__(
        self, *, mean_func: mean.Mean = ZERO_MEAN, cov_func: BaseCovariance = ZERO_COVARIANCE
    ) -> None:
        for name, function in (("mean_func", mean_func), ("cov_func", cov_func)):
            if not callable(function):
                raise TypeError(f"{name} must be a function of the inputs, got {function!r}")
        self.mean_func = mean_func
        self.cov_func = cov_func

    def __add__(self, other: "Base") -> Self:
        if not isinstance(other, Base) or other._remembered != self._remembered:
            raise TypeError(f"a {type(self).__name__} cannot be added to a {type(other).__name__}")
        both = copy.copy(self)
        for name in self._remembered:
            vars(both).pop(name, None)
        both.mean_func = mean.Add(self.mean_func, other.mean_func)
        both.cov_func = self.cov_func + other.cov_func
        return both

    def _mean_at(self, X: Operand) -> Expression:
        return as_real(self.mean_func(X))

    def _recalled(self, given: Given = None) -> tuple["Base", Sequence[Any]]:
        """Return the whole process, of which this may be a part, and what it was fitted to."""
        values = dict(given or {})
        whole = values.pop("gp", self)
        if "noise" in values:
            values.setdefault("sigma", values.pop("noise"))
        names = self._remembered
        if all(name in values for name in names):
            return whole, [values[name] for name in names]
        source = self if hasattr(self, names[0]) else whole
        if missing := [name for name in names if name not in values and not hasattr(source, name)]:
            raise AttributeError(
                f"the process has no {missing[0]!r} to condition on; call {self._set_by} first, "
                f"or pass given= with {', '.join(names)}"
            )
        return whole, [values[name] if name in values else getattr(source, name) for name in names]
