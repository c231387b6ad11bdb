"""What a family must provide."""

import dataclasses
from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._estimators.protocols import Header
from priory._models.table_network import TileFunction

if TYPE_CHECKING:
    from priory._estimators.families.summary import TargetSummary

_SIMULATIONS = 16  # of y for each row, when its Fisher information has no closed form
_DIFFERENCE_STEP = 1e-4  # in an output, for the finite difference of the mean
LOCATION_STD = 2  # of the prior on a location's bias; y is standardised, or the location a logit


class Observations(NamedTuple):
    """What is known of y."""

    y: Floats  # (rows,), or (rows, columns). A simulation has draws in front
    y_std: Floats | None = None
    censored: Array | None = None

    def take(self, rows: Array | slice) -> "Observations":
        return Observations(
            self.y[rows],
            None if self.y_std is None else self.y_std[rows],
            None if self.censored is None else self.censored[rows],
        )

    def extras(self) -> list[str]:
        """Return which of `y_std` and `censored` were given."""
        return [name for name in self._fields[1:] if getattr(self, name) is not None]


class Role(Enum):
    """How an output depends on the row. A family lists its outputs in this order."""

    LOCATION = "by the hidden layers and the linear path"
    SHAPE = "by the hidden layers, and only if the data insist"
    CONSTANT = "not at all"
    TAILS = "not at all; it is the degrees of freedom, drawn from a few values"


class Output(NamedTuple):
    role: Role
    offset: float  # the middle of its prior
    std: float  # of the prior on its bias


class Predictive(Protocol):
    """The distribution of y in each draw and row. Several columns of y add a last axis."""

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the variance, each (draws, rows)."""

    def sample(self, rng: np.random.Generator) -> Floats:
        """Return a value of y, as (draws, rows)."""

    def cdf(self, y: Floats) -> Floats:
        """Return the probability of at most y, averaged over the draws."""

    def quantile(self, probability: float) -> Floats:
        """Return the least y whose `cdf` reaches the probability."""


class Family:
    """A distribution for y, and how a network's outputs set it.

    A subclass is a frozen dataclass of plain values, which are what a saved file holds. Outputs
    are always (outputs, draws, rows).

    `registry.register` makes it known. The regressor then finds it through `likelihoods` and
    `named_forms`, and under ``likelihood="auto"`` through `automatic_forms` and `complexity`.
    """

    likelihoods: ClassVar[tuple[str, ...]] = ()  # the values of `likelihood` that ask for it
    complexity: ClassVar[int] = 0  # a family must clearly beat those of less, to be chosen
    is_discrete: ClassVar[bool] = False
    location_spread: ClassVar[float] = 1.0  # about how far a location varies among rows

    @classmethod
    def named_forms(cls, target: "TargetSummary", likelihood: str) -> Sequence[Self]:
        """Return one or more forms of one of its `likelihoods`, scaled to y, the simplest first."""
        raise NotImplementedError

    @classmethod
    def automatic_forms(cls, target: "TargetSummary") -> Sequence[Self]:
        """Return the forms that are worth a trial for this y, if any, the simplest first."""
        return []

    @property
    def name(self) -> str:
        """The value of `likelihood_`."""
        raise NotImplementedError

    @property
    def function(self) -> TileFunction:
        """Its log-likelihood in the kernel."""
        raise NotImplementedError

    @property
    def outputs(self) -> list[Output]:
        """What the network must give it, in the order of `Role`."""
        raise NotImplementedError

    def columns(self, observed: Observations) -> Floats:
        """Return what the tile function reads, as (columns, ..., rows)."""
        return observed.y[None]

    def in_support(self, y: Floats) -> Array:
        """Return whether each row's y is in the support."""
        raise NotImplementedError

    def allowed_extras(self) -> tuple[str, ...]:
        """Return which of `y_std` and `censored` it can allow for."""
        return ()

    def check_extras(self, observed: Observations) -> None:
        for extra in observed.extras():
            if extra not in self.allowed_extras():
                raise ValueError(
                    f"{extra} does not go with the likelihood {self.name!r}; fit with it and "
                    "likelihood='auto', 'normal', 'student' or 'mixture'"
                )

    def can_fit(self, observed: Observations) -> bool:
        """Return whether it could be fitted to these observations."""
        is_allowed = observed.y.ndim == 1 and set(observed.extras()) <= set(self.allowed_extras())
        return is_allowed and bool(self.in_support(observed.y).all())

    def log_jacobian(self, observed: Observations) -> Floats | float:
        """Return what turns the tile function's log density into that of y itself."""
        return 0.0

    def predictive(self, outputs: Floats) -> Predictive:
        raise NotImplementedError

    def moments(self, outputs: Floats) -> tuple[Floats, Floats]:
        """Return the predictive's moments, by the quickest way."""
        return self.predictive(outputs).moments()

    @property
    def has_log_link(self) -> bool:
        """Whether y's mean grows faster than its location."""
        return False

    @cached_property
    def offsets(self) -> Floats:
        return np.array([output.offset for output in self.outputs], float)

    def tail_offsets(self) -> list[Floats]:
        """Return the `offsets` for each weight of the noise's tails, the heaviest first."""
        return [self.offsets]

    def count(self, *roles: Role) -> int:
        return sum(output.role in roles for output in self.outputs)

    def terms(self, outputs: Floats, observed: Observations) -> tuple[Floats, Floats]:
        """Return each draw's log-likelihood of each row, and its derivatives by the outputs."""
        columns = self.columns(observed)
        if columns.ndim == 2:  # all the draws share one y
            columns = columns[:, None]
        values, slopes = self.function.terms(outputs, columns)
        return values + self.log_jacobian(observed), slopes

    def log_density(self, outputs: Floats, observed: Observations) -> Floats:
        """Return the log of each row's likelihood averaged over the draws."""
        values = self.terms(outputs, observed)[0]
        average = special.logsumexp(values, axis=0) - np.log(len(values))
        return np.where(self.in_support(observed.y), average, -np.inf)

    def simulated_gradients(
        self, outputs: Floats, observed: Observations, rng: np.random.Generator
    ) -> Floats:
        """Return random derivatives by the outputs whose covariance is the Fisher information.

        They are those at a simulated y, measured and censored as the row's own was (Martens and
        Grosse, 2015).
        """
        y = self.predictive(outputs).sample(rng)
        censored = observed.censored
        if observed.y_std is not None:
            y = y + observed.y_std * rng.standard_normal(y.shape)
        if censored is not None:
            censored = censored & (y > observed.y)
            y = np.where(censored, observed.y, y)
        return self.terms(outputs, Observations(y, observed.y_std, censored))[1]

    def fisher_information(
        self, outputs: Floats, observed: Observations, rng: np.random.Generator
    ) -> Floats:
        """Return the Fisher information in one draw's outputs, as (rows, outputs, outputs)."""
        gradients = self.simulated_gradients(outputs.repeat(_SIMULATIONS, axis=1), observed, rng)
        return np.einsum("jsr,ksr->rjk", gradients, gradients) / _SIMULATIONS

    def mean_slopes(self, outputs: Floats, n_varying: int) -> Floats:
        """Return the derivatives of y's mean by the varying outputs, up to a constant factor."""
        slopes = np.zeros_like(outputs)
        mean = self.moments(outputs)[0]
        for k in range(n_varying):
            nudged = outputs.copy()
            nudged[k] += _DIFFERENCE_STEP
            slopes[k] = self.moments(nudged)[0] - mean
        return slopes / (np.abs(slopes).max() or 1)

    def entry(self) -> Header:
        """Return the plain values from which `restore` builds the family again."""
        return dataclasses.asdict(self)  # type: ignore[call-overload]

    @classmethod
    def restore(cls, entry: Header) -> Self:
        return cls(**{name: tuple(v) if isinstance(v, list) else v for name, v in entry.items()})
