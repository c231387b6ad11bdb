"""Every tuned constant of a fit. They were chosen on benchmarks/validation.py."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from priory._estimators.families import Family, Role
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture


class Design(NamedTuple):
    """One network, and the first guesses of its prior: how far each kind of sum varies."""

    hidden: tuple[int, ...]
    first: float  # a first-layer unit's. Large is sharp, and small is smooth
    last: float = 3.0  # the hidden layers' share of a location
    linear: float = 0.5  # the linear path's share, in units of the family's spread
    shape: float = 0.05  # the other outputs', such as the log of the noise's scale
    # If True, the noise has light tails and its shape may not grow freer than the first guess.
    # Free noise gives the best densities but neglects hard rows; this keeps the mean right there.
    is_strict: bool = False
    activation: str = "tanh"


class Schedule(NamedTuple):
    """The steps of a chain. Each spends up to `gradients` on trajectories and updates the prior."""

    warmup: int
    kept: int
    gradients: int
    points: int = 1  # draws from each kept step
    epochs: int = 100  # of Adam, before the first step

    def scaled(self, effort: float) -> "Schedule":
        """Return a schedule of `effort` times the gradients."""
        root = math.sqrt(effort)
        warmup, kept = max(4, round(self.warmup * root)), max(6, 2 * round(self.kept * root / 2))
        gradients = effort * self.gradients * (self.warmup + self.kept) / (warmup + kept)
        epochs = math.ceil(effort * self.epochs)
        return Schedule(warmup, kept, max(3, round(gradients)), self.points, epochs)


@dataclass(frozen=True)
class Recipe:
    # Unlike networks find unlike functions, so their mixture beats any one of them.
    regression: tuple[Design, ...] = (
        Design((32, 8), 4),
        Design((16, 16), 3, shape=0.3, is_strict=True),
        Design((32, 8), 1.5),
    )
    classification: tuple[Design, ...] = (
        Design((32, 8), 1.5),
        Design((16, 16), 1.5),
        Design((32, 8), 1, activation="relu"),
    )
    n_chains: int = 6
    schedule: Schedule = Schedule(warmup=70, kept=40, gradients=90)
    most_draws: int = 40  # from a chain; more effort thins them

    # Networks widen with the square root of the rows beyond this many, up to a limit.
    rows_to_widen: int = 5000
    most_widening: float = 2.0
    # With more inputs than rows, few hidden units are all that the data can speak for.
    narrowest: int = 8
    widest_last: int = 32  # the last hidden layer grows to twice the locations, up to this

    acceptance: float = 0.7  # the aim of warm-up; near the best for HMC (Beskos et al., 2013)
    duration: float = 2.5  # of a trajectory in whitened units; a normal turns back at pi
    most_trajectories: int = 2  # in a step; an easy posterior needs no more
    held_share: float = 0.25  # of warm-up, in which the hidden layers keep their first prior
    metric_period: int = 4  # steps of warm-up between updates of the metric

    # The short fits that choose a family.
    trial: Design = Design((8,), 2, shape=0.2)
    trial_schedule: Schedule = Schedule(warmup=14, kept=8, gradients=24)
    trial_folds: int = 3
    trial_rows: int = 2400

    # A refit by warm_start takes this much, or the changed rows' share of a whole fit.
    refit_schedule: Schedule = Schedule(warmup=2, kept=8, gradients=80, points=5, epochs=0)
    surprise_of_a_whole_fit: float = 200  # nats by which new rows fall below the usual worst
    most_refit_share: float = 0.5  # beyond which a fresh fit is as quick
    most_growth: float = 2.0  # of the rows, after which the scales and the family are learnt anew

    # method="laplace".
    laplace_regression: tuple[Design, ...] = tuple(Design((16, 8), first) for first in (4, 2, 1))
    laplace_classification: tuple[Design, ...] = (Design((16,), 1.5),) * 3
    laplace_rounds: int = 8  # of updating the evidence and refitting the mode
    laplace_iterations: int = 40  # of each refit
    laplace_steps: int = 600  # of Adam, at least, before the first round
    laplace_wide: int = 100  # inputs, beyond which its dense curvature asks for few units
    laplace_pairs: int = 144  # of mirrored draws, over all the networks


RECIPE = Recipe()


class Settings(NamedTuple):
    """An estimator's parameters, checked."""

    hidden: tuple[int, ...] | None
    activation: str | None
    is_laplace: bool
    likelihood: str
    effort: float
    n_threads: int
    progress: bool | None

    def designs(self, data: TrainingData, family: Family) -> list[Design]:
        """Return a design for each network of a fit."""
        is_classes = family.name == "classes"
        if self.is_laplace:
            designs = RECIPE.laplace_classification if is_classes else RECIPE.laplace_regression
            designs = designs[:1] if self.hidden == () else designs
        else:
            designs = RECIPE.classification if is_classes else RECIPE.regression
            designs = tuple(designs[i % len(designs)] for i in range(RECIPE.n_chains))
        return [
            design._replace(
                hidden=self._sized(design, data, family) if self.hidden is None else self.hidden,
                activation=self.activation or design.activation,
            )
            for design in designs
        ]

    def _sized(self, design: Design, data: TrainingData, family: Family) -> tuple[int, ...]:
        growth = min(RECIPE.most_widening, max(1, data.n_rows / RECIPE.rows_to_widen) ** 0.5)
        widths = [8 * round(w * (1 if self.is_laplace else growth) / 8) for w in design.hidden]
        if len(data.variables) > min(
            data.n_rows, RECIPE.laplace_wide if self.is_laplace else math.inf
        ):
            widths[0] = RECIPE.narrowest
        widths[-1] = max(widths[-1], min(2 * family.count(Role.LOCATION), RECIPE.widest_last))
        return tuple(widths)

    def architecture(self, design: Design, data: TrainingData, family: Family) -> Architecture:
        """Under Laplace's method the noise is the same in every row: a mode would overfit it."""
        n_linear = family.count(Role.LOCATION)
        n_varying = n_linear if self.is_laplace else family.count(Role.LOCATION, Role.SHAPE)
        return Architecture(
            data.inputs.dense.shape[1],
            data.inputs.sparse.shape[1],
            design.hidden,
            design.activation,
            n_linear if design.hidden else n_varying,
            n_varying,
            len(family.outputs) - family.count(Role.TAILS) - n_varying,
        )
