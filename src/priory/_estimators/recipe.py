"""The networks, the schedule and the sampler's settings of a fit.

The values were tuned on benchmarks/validation.py. A comment gives any reason beyond that.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from priory._estimators.families import Classes, Family, Role
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture

# However small the effort, a schedule keeps this much, if it had it.
_FEWEST_WARMUP_STEPS = 4
_FEWEST_KEPT_STEPS = 6
_FEWEST_GRADIENTS = 3

# The first layer and the linear path are computed together. To fill whole vectors, widths are
# multiples of this, and the first layer gives up a unit for each of a few locations.
_WIDTH_MULTIPLE = 8
_MOST_UNITS_GIVEN_UP = 2


class Design(NamedTuple):
    """One network, and the first guesses of its prior: how far each kind of sum varies."""

    hidden: tuple[int, ...]
    first_std: float  # of a first-layer unit's sum. Large is sharp, and small is smooth
    last_std: float = 3.0  # of the hidden layers' part of a location
    linear_std: float = 0.5  # of the linear path's part, in units of the family's spread
    shape_std: float = 0.05  # of the other outputs, such as the log of the noise's scale
    # If True, the noise has light tails and its shape may not grow freer than the first guess.
    # Free noise gives the best densities but neglects hard rows; this keeps the mean right there.
    is_strict: bool = False
    needs_rows: bool = True  # whether `last_std` shrinks when the rows are scarce
    activation: str = "tanh"
    initial_scale: float = 0.3  # of the starting weights, as a share of the prior's spread

    def with_layers_of(self, architecture: Architecture) -> "Design":
        """Return the design with a fitted network's layers, which more rows must not change."""
        return self._replace(hidden=architecture.hidden, activation=architecture.activation)


class Schedule(NamedTuple):
    """The steps of a chain. Each spends up to `gradients` on trajectories and updates the prior."""

    warmup: int
    kept: int
    gradients: int
    draws_per_step: int = 1
    adam_effort: float = 1.0  # of the start
    least_share: float = 0.55  # of the gradients, that is spent on data with little signal
    may_start_straight: bool = True  # whether Adam may fit the linear path alone, at first

    def scaled(self, effort: float) -> "Schedule":
        """Return a schedule of `effort` times the gradients, with an even number of kept steps."""
        root = math.sqrt(effort)
        warmup = max(min(_FEWEST_WARMUP_STEPS, self.warmup), round(self.warmup * root))
        kept = max(min(_FEWEST_KEPT_STEPS, self.kept), 2 * round(self.kept * root / 2))
        gradients = effort * self.gradients * (self.warmup + self.kept) / (warmup + kept)
        return self._replace(
            warmup=warmup,
            kept=kept,
            gradients=max(_FEWEST_GRADIENTS, round(gradients)),
            adam_effort=effort * self.adam_effort,
        )


@dataclass(frozen=True)
class Recipe:
    # Unlike networks find unlike functions, so their mixture beats any one of them.
    regression: tuple[Design, ...] = (
        Design((32, 8), first_std=4, initial_scale=0.7),
        Design((16, 16), first_std=3, shape_std=0.3, is_strict=True),
        Design((32, 8), first_std=1.5),
    )
    # Scarce rows cannot say whether the function is straight. The first of these doubts it, which
    # keeps a log link from overshooting, and the others trust it.
    scarce_regression: tuple[Design, ...] = (
        Design((32, 8), first_std=2, linear_std=0.05, needs_rows=False, initial_scale=0.7),
        Design((16, 16), first_std=3, shape_std=0.3, is_strict=True),
        Design((32, 8), first_std=2, activation="relu"),
    )
    # Classes that barely overlap call for large logits, from units that are nearly straight.
    classification: tuple[Design, ...] = (
        Design((32, 8), first_std=0.7, last_std=16, needs_rows=False),
        Design((16, 16), first_std=1.2, last_std=8, needs_rows=False),
        Design((32, 8), first_std=0.7, last_std=8, needs_rows=False, activation="relu"),
    )
    n_chains: int = 6
    schedule: Schedule = Schedule(warmup=70, kept=40, gradients=90)
    most_draws: int = 40  # from a chain; more effort thins them

    # Networks widen with the square root of the rows beyond this many, up to a limit.
    rows_to_widen: int = 5000
    most_widening: float = 2.0
    # The first layer may have `first_width` units at `rows_per_input`, and goes by the square root.
    rows_per_input: float = 8
    first_width: int = 32
    narrowest_first: int = 8
    # The last hidden layer grows with the number of locations, up to a limit.
    units_per_location: int = 2
    widest_last: int = 32

    # With fewer rows than this for each direction in which the inputs vary, a free function could
    # not be told from the noise, and the hidden layers' first guess shrinks in proportion.
    rows_per_direction: float = 40

    # Adam takes this many epochs, or this many steps if that is more.
    adam_epochs: int = 100
    adam_steps: int = 600
    adam_held_share: float = 0.3  # of those, in which the noise keeps its first guess
    adam_weakening: float = 0.16  # of the prior meanwhile, which is as 0.4 of that noise would be
    # The rest are taken with so many rows a weight; or so many an input, if there is little noise.
    rows_per_weight_for_free_noise: float = 4
    rows_per_input_for_free_noise: float = 25
    little_noise: float = 0.12  # of the first guess's variance, and so 3% of y's

    target_acceptance: float = 0.7  # near the best for HMC (Beskos et al., 2013)
    # Once the metric is fixed, the curvature turns away from it. This much of the step size keeps
    # the acceptance near its target.
    final_step_share: float = 0.7
    # A posterior's sharpness is the signal over the noise, in standard deviations. It grows with
    # the root of the rows beyond `usual_rows`. From `sharp` up, a step spends all its gradients.
    usual_rows: int = 800
    sharp: float = 5.5
    # A normal posterior is crossed in about 3 whitened units, but a sharp one has long valleys too.
    # So a trajectory's integration time is this times the sharpness, within this range.
    time_per_sharpness: float = 3.0
    time_range: tuple[float, float] = 3, 24
    most_trajectories: int = 2  # in a step; an easy posterior needs no more
    held_steps: int = 6  # in which the prior keeps its first guess, while the weights spread out
    metric_period: int = 4  # steps of warm-up between updates of the metric
    metric_memory: int = 8  # updates
    damping: float = 0.04  # of a block's mean curvature, added along each axis in case they turn

    # The short fits that choose a family.
    trial: Design = Design((16,), first_std=2, shape_std=0.2, initial_scale=0.7)
    # Every family starts alike, so that only its likelihood sets it apart.
    trial_schedule: Schedule = Schedule(
        warmup=14, kept=10, gradients=28, least_share=1, may_start_straight=False
    )
    trial_folds: int = 3
    trial_rows: int = 2400

    # A refit by warm_start takes this much, or the changed rows' share of a whole fit.
    refit_schedule: Schedule = Schedule(warmup=1, kept=4, gradients=90, draws_per_step=9)
    surprise_of_a_whole_fit: float = 200  # nats by which new rows fall below the usual worst
    usual_surprise: float = 4  # of those nats, which any row that is new may have
    most_refit_share: float = 0.5  # beyond which a fresh fit is as quick
    most_growth: float = 2.0  # of the rows, after which the scales and the family are learnt anew

    # method="laplace".
    laplace_regression: tuple[Design, ...] = (
        Design((16, 8), first_std=4, initial_scale=0.7),
        Design((16, 8), first_std=2, initial_scale=0.7),
        Design((16, 8), first_std=1, initial_scale=0.7),
    )
    laplace_classification: tuple[Design, ...] = (
        Design((16,), first_std=1.5, initial_scale=0.7),
    ) * 3
    laplace_rounds: int = 8  # of updating the evidence and refitting the mode
    laplace_refit_rounds: int = 40  # times the changed share, beyond the one of any refit
    # A sharp mode fits the noise, and a smooth one may miss the function. So a regression has a
    # second start, with the hidden layers' first guesses times this, and keeps the better.
    laplace_smoothing: float = 0.25
    laplace_optimism: float = 1.5  # times AICc's, which counts only the weights' linear effects
    laplace_iterations: int = 40  # of each refit
    laplace_wide: int = 100  # inputs, beyond which its dense curvature asks for few units
    laplace_pairs: int = 144  # of antithetic draws, over all the networks


RECIPE = Recipe()


def row_sufficiency(data: TrainingData) -> float:
    """Return 1 if the rows are enough to show a free function, and less in proportion if not."""
    return min(1.0, data.weights.sum() / data.effective_dimension / RECIPE.rows_per_direction)


def _rounded_width(width: float) -> int:
    return _WIDTH_MULTIPLE * round(width / _WIDTH_MULTIPLE)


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
        is_classes = isinstance(family, Classes)
        if self.is_laplace:
            designs = RECIPE.laplace_classification if is_classes else RECIPE.laplace_regression
            if self.hidden == ():
                designs = designs[:1]
        else:
            if is_classes:
                designs = RECIPE.classification
            elif row_sufficiency(data) < 1:
                designs = RECIPE.scarce_regression
            else:
                designs = RECIPE.regression
            designs = tuple(designs[i % len(designs)] for i in range(RECIPE.n_chains))
        return [
            design._replace(
                hidden=self.widths(design, data, family) if self.hidden is None else self.hidden,
                activation=self.activation or design.activation,
            )
            for design in designs
        ]

    def widths(self, design: Design, data: TrainingData, family: Family) -> tuple[int, ...]:
        """Return the design's hidden layers, resized for these rows, inputs and outputs."""
        n_inputs = len(data.variables)
        n_locations = family.count(Role.LOCATION)
        growth = 1.0
        if not self.is_laplace:
            growth = min(RECIPE.most_widening, max(1, data.n_rows / RECIPE.rows_to_widen) ** 0.5)
        widths = [_rounded_width(width * growth) for width in design.hidden]

        if self.is_laplace and n_inputs > RECIPE.laplace_wide:
            widest_first = RECIPE.narrowest_first
        else:
            rows_per_input = data.n_rows / max(1, n_inputs)
            affordable = RECIPE.first_width * math.sqrt(rows_per_input / RECIPE.rows_per_input)
            widest_first = max(RECIPE.narrowest_first, _rounded_width(affordable))
        widths[0] = min(widths[0], widest_first)
        if n_locations <= _MOST_UNITS_GIVEN_UP:
            widths[0] -= n_locations

        narrowest_last = min(RECIPE.units_per_location * n_locations, RECIPE.widest_last)
        widths[-1] = max(widths[-1], narrowest_last)
        return tuple(widths)

    def architecture(self, design: Design, data: TrainingData, family: Family) -> Architecture:
        """Under Laplace's method the noise is the same in every row: a mode would overfit it."""
        n_locations = family.count(Role.LOCATION)
        n_varying = n_locations if self.is_laplace else family.count(Role.LOCATION, Role.SHAPE)
        return Architecture(
            n_dense=data.inputs.dense.shape[1],
            n_sparse=data.inputs.sparse.shape[1],
            hidden=design.hidden,
            activation=design.activation,
            n_linear=n_locations if design.hidden else n_varying,
            n_varying=n_varying,
            n_constant=len(family.outputs) - family.count(Role.TAILS) - n_varying,
        )
