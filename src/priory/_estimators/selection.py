"""Chooses a family: by short fits of a small network, each judged on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from priory._base.validation import private_generators
from priory._estimators.ensemble import Ensemble
from priory._estimators.families import Family, Observations
from priory._estimators.families.candidates import Candidates
from priory._estimators.families.continuous import Continuous, NormalMixture
from priory._estimators.families.correlated import CorrelatedNormal
from priory._estimators.families.counts import NegativeBinomial
from priory._estimators.families.levels import Ordinal
from priory._estimators.recipe import RECIPE, Settings
from priory._estimators.sampled import run_chains
from priory._estimators.task import Task
from priory._estimators.training import TrainingData

_FEWEST_ROWS = 12  # for a trial to say anything
_NEAR_ZERO = 1.2  # standard deviations of y; evenly spread values from 0 up have a larger mean
_LEAST_CHANCE = 1e-9  # that a row is given, so that no one row settles the choice
_CELL = 1e-3  # of y's interquartile range: the width of the cell around a y that is on no grid
_HOPELESS = 4  # standard errors behind the best, after which a family is tried no further
# A less plain family must gain this many standard errors, and these nats a row besides.
_MARGIN = 1.5, 0.003
_MARGIN_OF_LOGARITHM = 0.5, 0.015  # which is hardly less plain
_MARGIN_OVER_DISCRETE = 2, 0.01
_MARGIN_OVER_OPEN_COUNT = 2, 0.1  # scores would deny a count any larger value than was seen
# A family's mean is right if within this share of y's, or these standard errors of it. One that is
# gets the choice, unless it is significantly worse.
_RIGHT_MEAN, _PRICE_OF_RIGHT_MEAN = (0.02, 0.7), 0.03
_WRONG_MEAN = 0.03, 3  # beyond both, in the residuals' errors, no density makes up for it
# Rows that a family may expect below 0, when y never is; and above the top of a scale of scores.
_MOST_NEGATIVE, _MOST_ABOVE_TOP = 1.0, 4.0
_SKEWED = 0.5  # of a column among several, for its logarithm to be tried


class _Trial:
    """One family's results on the left-out rows so far."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.scores = np.zeros(0)  # the log probability of each row's cell
        self.below_zero = self.above_top = 0.0  # the rows expected there
        self.means = np.zeros(0)

    def add(self, ensemble: Ensemble, held: TrainingData, cell: float, top: float) -> None:
        family, (y, y_std, censored) = self.family, held.observed
        outputs = ensemble.outputs_on(held)
        predictive = family.predictive(outputs)
        if family.is_discrete or y_std is not None:
            chances = np.exp(family.log_density(outputs, held.observed))
            chances *= 1 if family.is_discrete else cell
        else:
            below = predictive.cdf(y - cell / 2)
            chances = predictive.cdf(y + cell / 2) - below
            chances = chances if censored is None else np.where(censored, 1 - below, chances)
        self.scores = np.append(self.scores, np.log(np.fmax(chances, _LEAST_CHANCE)))
        self.means = np.append(self.means, predictive.moments()[0].mean(axis=0))
        self.below_zero += predictive.cdf(np.full(len(y), -cell / 2)).sum()
        if isinstance(family, NegativeBinomial):
            self.above_top += len(y) - predictive.cdf(np.full(len(y), top)).sum()

    def gain_over(self, other: "_Trial", held: TrainingData) -> tuple[float, float]:
        """Return the mean gain for a row, and its standard error."""
        gains = self.scores - other.scores
        return held.mean(gains), held.standard_error(gains)

    def has_right_mean(self, held: TrainingData) -> bool:
        y, (share, errors) = held.observed.y, _RIGHT_MEAN
        allowed = max(share * abs(held.mean(y)), errors * held.standard_error(y))
        return abs(held.mean(self.means - y)) <= allowed

    def has_wrong_mean(self, held: TrainingData) -> bool:
        """Return whether it takes a steady share of the rows, on one side, for outliers."""
        if self.family.has_log_link or held.observed.extras():
            return False  # the first is calibrated later, and with the second y is not the truth
        y, (share, errors) = held.observed.y, _WRONG_MEAN
        allowed = max(share * abs(held.mean(y)), errors * held.standard_error(self.means - y))
        return abs(held.mean(self.means - y)) > allowed


def _margin(chosen: Family, other: Family, candidates: Candidates) -> tuple[float, float]:
    if chosen.is_discrete and not other.is_discrete:
        return _MARGIN_OVER_DISCRETE
    if isinstance(other, Ordinal) and candidates.has_rare_top:
        return _MARGIN_OVER_OPEN_COUNT
    is_logarithm = isinstance(other, Continuous) and other.knee == candidates.values[-1]
    return _MARGIN_OF_LOGARITHM if is_logarithm else _MARGIN


def _winner(trials: list[_Trial], held: TrainingData, candidates: Candidates) -> Family:
    """Return the plainest family that no other clearly beats, or a close one with a truer mean."""
    chosen = trials[0]
    for trial in trials[1:]:
        errors, nats = _margin(chosen.family, trial.family, candidates)
        gain, error = trial.gain_over(chosen, held)
        if gain > errors * error + nats:
            chosen = trial
    if not (chosen.family.is_discrete or held.observed.extras() or chosen.has_right_mean(held)):
        for trial in trials:
            gain, error = chosen.gain_over(trial, held)
            if trial.has_right_mean(held) and gain < 2 * error + _PRICE_OF_RIGHT_MEAN:
                return trial.family
    return chosen.family


def _within_support(trials: list[_Trial], never_negative: bool) -> list[_Trial]:
    """Drop the families that expect values of a kind that y never has, if any other is left."""
    has_scores = any(isinstance(trial.family, Ordinal) for trial in trials)
    kept = [
        trial
        for trial in trials
        if not (never_negative and trial.below_zero > _MOST_NEGATIVE)
        and not (has_scores and trial.above_top > _MOST_ABOVE_TOP)
    ]
    return kept or trials


def _by_support(families: Sequence[Family], candidates: Candidates) -> Family:
    """Choose with no trial: symmetric noise, unless it would reach well below zero."""
    y = candidates.y
    if isinstance(families[0], NegativeBinomial) and y.mean() < _NEAR_ZERO * y.std():
        return families[0]
    continuous = [replace(f, is_rounded=False) for f in families if isinstance(f, Continuous)]
    if y.mean() < _NEAR_ZERO * y.std():
        continuous.sort(key=lambda family: not family.is_positive)
    return continuous[0] if continuous else families[0]


def _best_of(
    families: Sequence[Family],
    candidates: Candidates,
    data: TrainingData,
    settings: Settings,
    rng: np.random.Generator,
) -> Family:
    if len(families) == 1:
        return families[0]
    if data.n_rows < _FEWEST_ROWS:
        return _by_support(families, candidates)
    y, data = candidates.y, data.head(RECIPE.trial_rows)
    quartiles = np.quantile(y[y != 0], [0.25, 0.75])
    cell = candidates.grid_step or _CELL * (np.ptp(quartiles) or np.ptp(y))
    if any(family.is_discrete for family in families):
        cell = float(np.diff(candidates.values).min())
    hidden = () if settings.hidden == () else settings.sized(RECIPE.trial, data, families[0])
    design = RECIPE.trial._replace(hidden=hidden)
    schedule = RECIPE.trial_schedule.scaled(min(1, settings.effort))
    trials, folds = [_Trial(family) for family in families], np.arange(data.n_rows)
    folds %= RECIPE.trial_folds
    seen = np.zeros(0, np.intp)
    for fold in range(RECIPE.trial_folds):
        train, held = (data.take(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold))
        seed = rng.integers(2**63)  # the same for every family, which makes their scores closer
        tasks = [
            Task(design, t.family, train, train.packed(t.family), private_generators(seed, 1)[0])
            for t in trials
        ]
        members = run_chains(tasks, schedule, settings._replace(progress=False))
        for trial, member in zip(trials, members, strict=True):
            trial.add(Ensemble(trial.family, [member]), held, cell, candidates.values[-1])
        seen = np.append(seen, np.flatnonzero(folds == fold))
        judged = data.take(seen)
        trials = _within_support(trials, candidates.values[0] >= 0)
        trials = [trial for trial in trials if not trial.has_wrong_mean(judged)] or trials
        best = max(trials, key=lambda trial: judged.mean(trial.scores))
        gains = [best.gain_over(trial, judged) for trial in trials]
        trials = [
            trial
            for trial, (gain, error) in zip(trials, gains, strict=True)
            if gain <= _HOPELESS * error + _MARGIN_OVER_OPEN_COUNT[1]
        ]
        if len(trials) == 1:
            break
    return _winner(trials, judged, candidates)


def choose_family(data: TrainingData, settings: Settings, rng: np.random.Generator) -> Family:
    """Return the best family of those that the settings allow."""
    y, likelihood = data.observed.y, settings.likelihood
    if y.ndim == 1:
        candidates = Candidates(data.observed, data.weights)
        return _best_of(candidates.named(likelihood), candidates, data, settings, rng)
    if likelihood not in ("auto", "normal"):
        raise ValueError(
            f"y has {y.shape[1]} columns, and likelihood={likelihood!r} takes one; use 'auto' or "
            "'normal', or wrap the estimator in sklearn.multioutput.MultiOutputRegressor"
        )
    margins: list[NormalMixture] = []
    for column in y.T:
        own = replace(data, observed=Observations(column))
        candidates = Candidates(own.observed, own.weights)
        families: list[Family] = [plain := candidates.normal()]
        is_skewed = np.mean(plain.warp.forward(column) ** 3) > _SKEWED
        if likelihood == "auto" and column.min() > 0 and is_skewed:
            families.append(candidates.normal(float(column.max())))
        margins.append(_best_of(families, candidates, own, settings, rng))  # type: ignore[arg-type]
    return CorrelatedNormal(tuple(margins))
