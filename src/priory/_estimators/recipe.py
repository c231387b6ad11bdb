"""Every tuned constant of a fit. They were chosen on benchmarks/validation.py."""

import math
from dataclasses import dataclass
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
    needs_rows: bool = True  # whether `last` shrinks when the rows are scarce
    activation: str = "tanh"
    start: float = 0.3  # the share of the prior's spread that the weights start with

    def of(self, architecture: Architecture) -> "Design":
        """Return the design with a fitted network's layers, which more rows must not change."""
        return self._replace(hidden=architecture.hidden, activation=architecture.activation)


class Schedule(NamedTuple):
    """The steps of a chain. Each spends up to `gradients` on trajectories and updates the prior."""

    warmup: int
    kept: int
    gradients: int
    points: int = 1  # draws from each kept step
    adam: float = 1.0  # the effort of the start
    least: float = 0.55  # the share of the gradients that is spent on data with little signal

    def scaled(self, effort: float) -> "Schedule":
        """Return a schedule of `effort` times the gradients."""
        root = math.sqrt(effort)
        warmup = max(min(4, self.warmup), round(self.warmup * root))
        kept = max(min(6, self.kept), 2 * round(self.kept * root / 2))
        gradients = effort * self.gradients * (self.warmup + self.kept) / (warmup + kept)
        return self._replace(
            warmup=warmup, kept=kept, gradients=max(3, round(gradients)), adam=effort * self.adam
        )


@dataclass(frozen=True)
class Recipe:
    # Unlike networks find unlike functions, so their mixture beats any one of them.
    regression: tuple[Design, ...] = (
        Design((32, 8), 4, start=0.7),
        Design((16, 16), 3, shape=0.3, is_strict=True),
        Design((32, 8), 1.5),
    )
    # Scarce rows cannot say whether the function is straight. The first of these doubts it, which
    # keeps a log link from overshooting, and the others trust it.
    scarce_regression: tuple[Design, ...] = (
        Design((32, 8), 2, linear=0.05, needs_rows=False, start=0.7),
        Design((16, 16), 3, shape=0.3, is_strict=True),
        Design((32, 8), 2, activation="relu"),
    )
    # Classes that barely overlap call for large logits, from units that are nearly straight.
    classification: tuple[Design, ...] = (
        Design((32, 8), 0.7, last=16, needs_rows=False),
        Design((16, 16), 1.2, last=8, needs_rows=False),
        Design((32, 8), 0.7, last=8, needs_rows=False, activation="relu"),
    )
    n_chains: int = 6
    schedule: Schedule = Schedule(warmup=70, kept=40, gradients=90)
    most_draws: int = 40  # from a chain; more effort thins them

    # Networks widen with the square root of the rows beyond this many, up to a limit.
    rows_to_widen: int = 5000
    most_widening: float = 2.0
    # With fewer rows for each input than this, the first layer narrows by the square root.
    rows_an_input: float = 8
    first_widths: tuple[int, int] = 8, 32  # at the narrowest, and at that many rows
    widest_last: int = 32  # the last hidden layer grows to twice the locations, up to this

    # With fewer rows than this for each direction in which the inputs vary, a free function could
    # not be told from the noise, and the hidden layers' first guess shrinks in proportion.
    rows_a_direction: float = 40

    # Adam takes this many epochs, or this many steps if that is more.
    adam_epochs: int = 100
    adam_steps: int = 600
    adam_held_share: float = 0.3  # of those, in which the noise keeps its first guess
    adam_weakening: float = 0.16  # of the prior meanwhile, which is as 0.4 of that noise would be
    # The rest are taken with so many rows a weight; or so many an input, if there is little noise.
    rows_a_weight_for_free_noise: float = 4
    rows_an_input_for_free_noise: float = 25
    little_noise: float = 0.12  # of the first guess's variance, and so 3% of y's

    acceptance: float = 0.7  # the aim of warm-up; near the best for HMC (Beskos et al., 2013)
    # Once the metric is fixed, the curvature turns away from it. This much of the step size keeps
    # the acceptance near its aim.
    final_step: float = 0.7
    # A posterior's sharpness is the signal over the noise, in standard deviations. It grows with
    # the root of the rows beyond `usual_rows`. From `sharp` up, a step spends all its gradients.
    usual_rows: int = 800
    sharp: float = 5.5
    # A normal posterior is crossed in about 3 whitened units, but a sharp one has long valleys too.
    # So a trajectory lasts this times the sharpness, within this range.
    duration: float = 3.0
    durations: tuple[float, float] = 3, 24
    most_trajectories: int = 2  # in a step; an easy posterior needs no more
    held_steps: int = 6  # in which the prior keeps its first guess, while the weights spread out
    metric_period: int = 4  # steps of warm-up between updates of the metric
    metric_memory: int = 8  # updates
    damping: float = 0.04  # of a block's mean curvature, added along each axis in case they turn

    # The short fits that choose a family.
    trial: Design = Design((16,), 2, shape=0.2, start=0.7)
    trial_schedule: Schedule = Schedule(warmup=14, kept=10, gradients=28, least=1)
    trial_folds: int = 3
    trial_rows: int = 2400

    # A refit by warm_start takes this much, or the changed rows' share of a whole fit.
    refit_schedule: Schedule = Schedule(warmup=1, kept=4, gradients=90, points=9)
    surprise_of_a_whole_fit: float = 200  # nats by which new rows fall below the usual worst
    usual_surprise: float = 4  # of those nats, which any row that is new may have
    most_refit_share: float = 0.5  # beyond which a fresh fit is as quick
    most_growth: float = 2.0  # of the rows, after which the scales and the family are learnt anew

    # method="laplace".
    laplace_regression: tuple[Design, ...] = tuple(
        Design((16, 8), first, start=0.7) for first in (4, 2, 1)
    )
    laplace_classification: tuple[Design, ...] = (Design((16,), 1.5, start=0.7),) * 3
    laplace_rounds: int = 8  # of updating the evidence and refitting the mode
    laplace_refit_rounds: int = 40  # times the changed share, beyond the one of any refit
    # A sharp mode fits the noise, and a smooth one may miss the function. So a regression has a
    # second start, with the hidden layers' first guesses times this, and keeps the better.
    laplace_smoothing: float = 0.25
    laplace_optimism: float = 1.5  # times AICc's, which counts only the weights' linear effects
    laplace_iterations: int = 40  # of each refit
    laplace_wide: int = 100  # inputs, beyond which its dense curvature asks for few units
    laplace_pairs: int = 144  # of mirrored draws, over all the networks


RECIPE = Recipe()


def plenty(data: TrainingData) -> float:
    """Return 1 if the rows are enough to show a free function, and less in proportion if not."""
    return min(1.0, data.weights.sum() / data.dimension / RECIPE.rows_a_direction)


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
            if not is_classes and plenty(data) < 1:
                designs = RECIPE.scarce_regression
            designs = tuple(designs[i % len(designs)] for i in range(RECIPE.n_chains))
        return [
            design._replace(
                hidden=self.sized(design, data, family) if self.hidden is None else self.hidden,
                activation=self.activation or design.activation,
            )
            for design in designs
        ]

    def sized(self, design: Design, data: TrainingData, family: Family) -> tuple[int, ...]:
        """The first layer and the linear path are sized together, to fill whole vectors."""
        growth = min(RECIPE.most_widening, max(1, data.n_rows / RECIPE.rows_to_widen) ** 0.5)
        widths = [8 * round(w * (1 if self.is_laplace else growth) / 8) for w in design.hidden]
        rows_an_input = data.n_rows / max(1, len(data.variables))
        affordable = RECIPE.first_widths[1] * math.sqrt(rows_an_input / RECIPE.rows_an_input)
        if self.is_laplace and len(data.variables) > RECIPE.laplace_wide:
            affordable = 0
        n_locations = family.count(Role.LOCATION)
        widths[0] = min(widths[0], max(RECIPE.first_widths[0], 8 * round(affordable / 8)))
        widths[0] -= n_locations if n_locations <= 2 else 0
        widths[-1] = max(widths[-1], min(2 * n_locations, RECIPE.widest_last))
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
