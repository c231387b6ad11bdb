"""Types for what has no Python class to name: a user's table, and the compiled kernel's objects."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._models.table_network import Query


class Frame(Protocol):
    """A pandas, Polars or Arrow table, or a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...


TableLike: TypeAlias = ArrayLike | Frame
Header: TypeAlias = dict[str, Any]  # a part of a saved file's JSON


class Likelihood(Evaluator, Protocol):
    """A network's log-likelihood; see _core/network/estimator/likelihood.pxi."""

    offsets: Floats  # of the outputs. The kernel reads this very array, so change it in place


class Dynamics(Protocol):
    """Leapfrog and Adam steps in a given basis; see _core/network/estimator/dynamics.pxi."""

    def trajectory(
        self,
        x: Floats,
        precision: Floats,
        scales: Floats,
        momentum: Floats,
        step: float,
        n_steps: int,
        points: Floats,
        halt: Array,
    ) -> Floats:
        """Fill each of `points` after `n_steps` more steps, and return the energy error at each."""

    def adam(
        self, x: Floats, precision: Floats, scales: Floats, rates: Floats, halt: Array
    ) -> None:
        """Move x in place, for one epoch at each of the learning rates."""


class PackedDraws(Protocol):
    """A network's draws, laid out for prediction; see _core/network/estimator/draws.pxi."""

    def fill(self, query: Query, out: Floats, first_draw: int) -> None: ...
