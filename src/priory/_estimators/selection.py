"""Chooses a family by cross-validation of short fits of a small network.

The families race (Maron and Moore, 1994): after each fold, those far behind are dropped. Each is
scored by the probability that it gives to a narrow bin around y, so that discrete and continuous
families can be compared. The thresholds were tuned on benchmarks/validation.py.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priory._base.types import Floats
from priory._base.validation import private_generators
from priory._estimators.ensemble import Ensemble
from priory._estimators.families import Family, Observations, TargetSummary, candidates
from priory._estimators.families.continuous import Continuous, NormalMixture
from priory._estimators.families.correlated import CorrelatedNormal
from priory._estimators.families.counts import NegativeBinomial
from priory._estimators.families.levels import Ordinal
from priory._estimators.recipe import RECIPE, Settings
from priory._estimators.sampled import run_chains
from priory._estimators.task import Task
from priory._estimators.training import TrainingData


class _Margin(NamedTuple):
    """A gain in the mean log score: so many of its standard errors, and so many nats besides."""

    standard_errors: float
    nats: float

    def size(self, standard_error: float) -> float:
        return self.standard_errors * standard_error + self.nats


class _Tolerance(NamedTuple):
    """An error in the mean prediction: a share of y's mean, or so many standard errors if more."""

    share: float
    standard_errors: float

    def size(self, mean: float, standard_error: float) -> float:
        return max(self.share * abs(mean), self.standard_errors * standard_error)


# What a family must gain over a simpler one.
_MARGIN = _Margin(1.5, 0.003)
_MARGIN_OF_LOGARITHM = _Margin(0.5, 0.015)  # which is hardly less simple
_MARGIN_OVER_DISCRETE = _Margin(2, 0.01)
# A mixture can copy symmetric noise, and then two short fits differ by 0.01 nats by chance alone.
_MARGIN_OF_MIXTURE = _Margin(2, 0.01)
_MARGIN_OVER_OPEN_COUNT = _Margin(2, 0.1)  # scores would deny a count any larger value than seen
# A family this far behind the best is tried no further.
_MARGIN_TO_DROP = _Margin(4, _MARGIN_OVER_OPEN_COUNT.nats)

# A family whose mean is right gets the choice, unless its score is worse by this margin.
_RIGHT_MEAN = _Tolerance(0.02, 0.7)
_MARGIN_OVER_RIGHT_MEAN = _Margin(2, 0.03)
_WRONG_MEAN = _Tolerance(0.03, 3)  # in the residuals' errors; no density makes up for it

_FEWEST_ROWS = 12  # for a trial to say anything
_NEAR_ZERO = 1.2  # standard deviations of y; evenly spread values from 0 up have a larger mean
_LEAST_PROBABILITY = 1e-9  # that a row is given, so that no one row settles the choice
_BIN_SHARE = 1e-3  # of y's interquartile range: the width of the bin, if y is on no grid
_MOST_NEGATIVE = 1.0  # rows that a family may expect below 0, when y never is
_MOST_ABOVE_TOP = 4.0  # rows that it may expect above the top of a scale of scores
_SKEWED = 0.5  # the skewness of a column among several, for its logarithm to be tried


class _Trial:
    """One family's results on the held-out rows so far."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.log_scores = np.zeros(0)  # the log probability of each row's bin
        self.means = np.zeros(0)
        self.n_below_zero = 0.0  # the rows that are expected there
        self.n_above_top = 0.0

    def add(self, ensemble: Ensemble, held_out: TrainingData, bin_width: float, top: float) -> None:
        outputs = ensemble.outputs_on(held_out)
        predictive = self.family.predictive(outputs)
        n_rows = held_out.n_rows
        probabilities = self._bin_probabilities(outputs, held_out.observed, bin_width)
        log_scores = np.log(np.fmax(probabilities, _LEAST_PROBABILITY))
        self.log_scores = np.append(self.log_scores, log_scores)
        self.means = np.append(self.means, predictive.moments()[0].mean(axis=0))
        self.n_below_zero += predictive.cdf(np.full(n_rows, -bin_width / 2)).sum()
        if isinstance(self.family, NegativeBinomial):
            self.n_above_top += n_rows - predictive.cdf(np.full(n_rows, top)).sum()

    def _bin_probabilities(self, outputs: Floats, observed: Observations, width: float) -> Floats:
        family = self.family
        if family.is_discrete:
            return np.exp(family.log_density(outputs, observed))
        if observed.y_std is not None:
            return np.exp(family.log_density(outputs, observed)) * width
        predictive = family.predictive(outputs)
        below = predictive.cdf(observed.y - width / 2)
        inside = predictive.cdf(observed.y + width / 2) - below
        if observed.censored is None:
            return inside
        return np.where(observed.censored, 1 - below, inside)

    def beats(self, other: "_Trial", margin: _Margin, held_out: TrainingData) -> bool:
        gains = self.log_scores - other.log_scores
        return held_out.mean(gains) > margin.size(held_out.standard_error(gains))

    def has_right_mean(self, held_out: TrainingData) -> bool:
        y = held_out.observed.y
        allowed = _RIGHT_MEAN.size(held_out.mean(y), held_out.standard_error(y))
        return abs(held_out.mean(self.means - y)) <= allowed

    def has_wrong_mean(self, held_out: TrainingData) -> bool:
        """Return whether it takes a steady share of the rows, on one side, for outliers."""
        if self.family.has_log_link or held_out.observed.extras():
            return False  # the first is calibrated later, and with the second y is not the truth
        y = held_out.observed.y
        residuals = self.means - y
        allowed = _WRONG_MEAN.size(held_out.mean(y), held_out.standard_error(residuals))
        return abs(held_out.mean(residuals)) > allowed


def _margin(chosen: Family, other: Family, target: TargetSummary) -> _Margin:
    """Return what the other family must gain to replace the chosen one."""
    if chosen.is_discrete and not other.is_discrete:
        return _MARGIN_OVER_DISCRETE
    if isinstance(other, Ordinal) and target.has_rare_top:
        return _MARGIN_OVER_OPEN_COUNT
    if other.name == "mixture":
        return _MARGIN_OF_MIXTURE
    is_logarithm = isinstance(other, Continuous) and other.knee == target.highest
    return _MARGIN_OF_LOGARITHM if is_logarithm else _MARGIN


def _winner(trials: list[_Trial], held_out: TrainingData, target: TargetSummary) -> Family:
    """Return the simplest family that no other clearly beats, or a close one with a truer mean."""
    chosen = trials[0]
    for trial in trials[1:]:
        if trial.beats(chosen, _margin(chosen.family, trial.family, target), held_out):
            chosen = trial
    if chosen.family.is_discrete or held_out.observed.extras() or chosen.has_right_mean(held_out):
        return chosen.family
    for trial in trials:
        is_close = not chosen.beats(trial, _MARGIN_OVER_RIGHT_MEAN, held_out)
        if is_close and trial.has_right_mean(held_out):
            return trial.family
    return chosen.family


def _within_support(trials: list[_Trial], target: TargetSummary) -> list[_Trial]:
    """Drop the families that expect values of a kind that y never has, if any other is left."""
    has_scores = any(isinstance(trial.family, Ordinal) for trial in trials)
    kept = [
        trial
        for trial in trials
        if not (target.lowest >= 0 and trial.n_below_zero > _MOST_NEGATIVE)
        and not (has_scores and trial.n_above_top > _MOST_ABOVE_TOP)
    ]
    return kept or trials


def _survivors(trials: list[_Trial], held_out: TrainingData, target: TargetSummary) -> list[_Trial]:
    """Return the trials that go on to the next fold."""
    trials = _within_support(trials, target)
    trials = [trial for trial in trials if not trial.has_wrong_mean(held_out)] or trials
    best = max(trials, key=lambda trial: held_out.mean(trial.log_scores))
    return [trial for trial in trials if not best.beats(trial, _MARGIN_TO_DROP, held_out)]


def _without_trials(families: Sequence[Family], target: TargetSummary) -> Family:
    """Choose symmetric noise, unless it would reach well below zero."""
    is_near_zero = target.y.mean() < _NEAR_ZERO * target.y.std()
    if is_near_zero and isinstance(families[0], NegativeBinomial):
        return families[0]
    continuous = [replace(f, is_rounded=False) for f in families if isinstance(f, Continuous)]
    positive = [family for family in continuous if family.is_positive]
    if is_near_zero and positive:
        return positive[0]
    return continuous[0] if continuous else families[0]


def _bin_width(families: Sequence[Family], target: TargetSummary) -> float:
    if any(family.is_discrete for family in families):
        return float(np.diff(target.values).min())
    if target.grid_step is not None:
        return target.grid_step
    y = target.y
    interquartile_range = np.ptp(np.quantile(y[y != 0], [0.25, 0.75]))
    return float(_BIN_SHARE * (interquartile_range or np.ptp(y)))


def _best_of(
    families: Sequence[Family],
    target: TargetSummary,
    data: TrainingData,
    settings: Settings,
    rng: np.random.Generator,
) -> Family:
    if len(families) == 1:
        return families[0]
    if data.n_rows < _FEWEST_ROWS:
        return _without_trials(families, target)
    data = data.head(RECIPE.trial_rows)
    bin_width = _bin_width(families, target)
    hidden = () if settings.hidden == () else settings.widths(RECIPE.trial, data, families[0])
    design = RECIPE.trial._replace(hidden=hidden)
    schedule = RECIPE.trial_schedule.scaled(min(1, settings.effort))
    trials = [_Trial(family) for family in families]
    folds = np.arange(data.n_rows) % RECIPE.trial_folds
    scored_rows = np.zeros(0, np.intp)
    for fold in range(RECIPE.trial_folds):
        fold_rows = np.flatnonzero(folds == fold)
        test = data.take(fold_rows)
        train = data.take(np.flatnonzero(folds != fold))
        seed = rng.integers(2**63)  # common random numbers, which bring the scores closer
        tasks = [
            Task(design, t.family, train, train.packed(t.family), private_generators(seed, 1)[0])
            for t in trials
        ]
        members = run_chains(tasks, schedule, settings._replace(progress=False))
        for trial, member in zip(trials, members, strict=True):
            trial.add(Ensemble(trial.family, [member]), test, bin_width, target.highest)
        scored_rows = np.append(scored_rows, fold_rows)
        held_out = data.take(scored_rows)
        trials = _survivors(trials, held_out, target)
        if len(trials) == 1:
            break
    return _winner(trials, held_out, target)


def _choose_marginal(
    data: TrainingData, settings: Settings, rng: np.random.Generator
) -> NormalMixture:
    """Return the family for one column among several: normal, perhaps on a log scale."""
    target = TargetSummary(data.observed, data.weights)
    normal = NormalMixture.for_target(target)
    is_skewed = np.mean(normal.warp.forward(target.y) ** 3) > _SKEWED
    if not (settings.likelihood == "auto" and target.lowest > 0 and is_skewed):
        return normal
    lognormal = NormalMixture.for_target(target, knee=target.highest)
    best = _best_of([normal, lognormal], target, data, settings, rng)
    return normal if best == normal else lognormal


def choose_family(data: TrainingData, settings: Settings, rng: np.random.Generator) -> Family:
    """Return the best family of those that the settings allow."""
    y = data.observed.y
    likelihood = settings.likelihood
    if y.ndim == 1:
        target = TargetSummary(data.observed, data.weights)
        return _best_of(candidates(target, likelihood), target, data, settings, rng)
    if likelihood not in ("auto", "normal"):
        raise ValueError(
            f"y has {y.shape[1]} columns, and likelihood={likelihood!r} takes one; use 'auto' or "
            "'normal', or wrap the estimator in sklearn.multioutput.MultiOutputRegressor"
        )
    columns = [replace(data, observed=Observations(column)) for column in y.T]
    return CorrelatedNormal(tuple(_choose_marginal(column, settings, rng) for column in columns))
