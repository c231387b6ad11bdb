"""A fitted model as an estimator holds it, and how one is made or continued."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from priory._base import storage
from priory._base.limits import MAX_TARGETS
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_number, as_positive, private_generators
from priory._estimators import checks
from priory._estimators.calibration import with_calibrated_mean
from priory._estimators.encoding import UNUSED, Encoding
from priory._estimators.ensemble import Ensemble, Member
from priory._estimators.families import Classes, Family, Observations, family_entry, restore_family
from priory._estimators.imputation import MOST_LEVELS, Copula, Imputer
from priory._estimators.linearised import fit_modes
from priory._estimators.protocols import Header
from priory._estimators.recipe import RECIPE, Settings
from priory._estimators.sampled import run_chains
from priory._estimators.selection import choose_family
from priory._estimators.tables import Table, TableReader
from priory._estimators.task import Task
from priory._estimators.training import TrainingData, fingerprints, without_copies

# New rows are surprising as far as they fit worse than this quantile of a sample of the old rows.
_USUAL_WORST = 0.05
_OLD_ROWS = 64
_NEW_ROWS = 256  # the most that are looked at


class Predictor(Protocol):
    """What prediction and saving need: a `Fit`, or a model from a file of format 1."""

    @property
    def reader(self) -> TableReader: ...
    @property
    def family(self) -> Family: ...

    def outputs(self, table: Table, rng: np.random.Generator | None = None) -> Floats:
        """Return (outputs, draws, rows). With an `rng` the draws are joint over the rows."""

    def row_size(self, table: Table) -> int:
        """Return about how many numbers it takes to predict one of these rows."""

    def contents(self) -> tuple[Header, dict[str, Array]]:
        """Return its part of a file's header, and its arrays."""


class Rows(NamedTuple):
    """What `fit` was given, read. Every row has weight."""

    reader: TableReader
    table: Table
    observed: Observations
    weights: Floats
    n_classes: int | None  # None for regression


@dataclass(frozen=True, eq=False)
class Fit:
    imputer: Imputer
    ensemble: Ensemble
    fingerprints: Array  # of the training rows
    n_first_rows: int  # when the scales and the family were chosen
    model: str  # the settings that a continued fit must share

    @property
    def encoding(self) -> Encoding:
        return self.imputer.encoding

    @property
    def reader(self) -> TableReader:
        return self.encoding.reader

    @property
    def family(self) -> Family:
        return self.ensemble.family

    def outputs(self, table: Table, rng: np.random.Generator | None = None) -> Floats:
        repeats = 2 if self.ensemble.is_linearised else 1  # an antithetic pair shares its inputs
        query = self.imputer.query(table, self.ensemble.n_draws, repeats, rng)
        return self.ensemble.outputs(query)

    def row_size(self, table: Table) -> int:
        numbers = table.numbers
        is_gap = numbers != numbers  # NaN, in an array or a sparse matrix
        n_imputed = is_gap.sum(axis=1).max() + MOST_LEVELS * (table.codes < 0).any(axis=0).sum()
        n_lines = 2 * len(self.family.offsets) + int(n_imputed)
        return self.ensemble.n_draws * n_lines + self.encoding.n_dense

    def contents(self) -> tuple[Header, dict[str, Array]]:
        header: Header = {
            "table": self.reader.contents(),
            "n_dense": self.encoding.n_dense,
            "total_weight": self.imputer.n_rows,
            "n_first_rows": self.n_first_rows,
            "model": self.model,
            "family": family_entry(self.family),
            "shift": self.ensemble.shift,
            "members": [],
        }
        arrays = self.encoding.arrays() | self.imputer.arrays()
        for index, member in enumerate(self.ensemble.members):
            entry, own_arrays = member.contents(f"member{index}")
            header["members"].append(entry)
            arrays |= own_arrays
        header["n_rows"] = len(self.fingerprints)
        arrays["fingerprints"] = self.fingerprints
        return header, arrays

    @classmethod
    def restore(cls, archive: storage.Archive) -> "Fit":
        header = archive.header
        reader = TableReader.restore(header["table"])
        family = restore_family(header["family"])
        encoding = Encoding.restore(archive, reader, as_count("n_dense", header["n_dense"], 0))
        members = [
            Member.restore(archive, f"member{index}", header["members"][index], encoding, family)
            for index in range(as_count("members", len(header["members"])))
        ]
        return cls(
            Imputer.restore(archive, encoding, as_positive("weight", header["total_weight"])),
            Ensemble(family, members, as_number("shift", header["shift"])),
            archive.array("fingerprints", (header["n_rows"],), np.uint64),
            as_count("n_first_rows", header["n_first_rows"]),
            str(header["model"]),
        )


class Outcome(NamedTuple):
    fit: Fit
    troubles: list[str]  # reasons to think that it has not converged
    relevance: Floats


def _model_of(settings: Settings) -> str:
    return repr((settings.hidden, settings.activation, settings.is_laplace, settings.likelihood))


def _training_data(rows: Rows, encoding: Encoding) -> TrainingData:
    data = TrainingData(
        encoding.inputs(rows.table), rows.observed, rows.weights, encoding.variables
    )
    kept = without_copies(data) if rows.n_classes is None else np.arange(data.n_rows)
    return data.take(np.random.default_rng(0).permutation(kept))


def _can_continue(past: Fit, rows: Rows, encoding: Encoding, settings: Settings) -> bool:
    """Return whether the new rows fit the old networks' inputs and the old family."""
    if rows.n_classes is None:
        family_suits = past.family.can_fit(rows.observed)
    else:
        family_suits = past.family == Classes(rows.n_classes)
    return (
        past.model == _model_of(settings)
        and past.reader.contents() == rows.reader.contents()
        and np.array_equal(past.encoding.position == UNUSED, encoding.position == UNUSED)
        and len(rows.weights) <= RECIPE.most_growth * past.n_first_rows
        and family_suits
    )


def _mean_log_likelihoods(fit: Fit, data: TrainingData) -> Floats:
    """Return each row's log-likelihood, averaged over the draws."""
    values, _ = fit.family.terms(fit.ensemble.outputs_on(data), data.observed)
    return np.asarray(values.mean(axis=0))


def _share_to_redo(past: Fit, data: TrainingData, hashes: Array) -> float:
    """Return the share of a whole fit that the changed rows call for, by number and by surprise.

    A row is surprising if the average draw fits it badly, for then every chain has far to go.
    """
    is_new = ~np.isin(hashes, past.fingerprints)
    n_changed = max(is_new.sum(), np.isin(past.fingerprints, hashes, invert=True).sum())
    share = max(n_changed, abs(len(hashes) - len(past.fingerprints))) / len(hashes)
    if share > RECIPE.most_refit_share or not is_new.any():
        return float(share)
    new = _mean_log_likelihoods(past, data.take(np.flatnonzero(is_new)[:_NEW_ROWS]))
    old = _mean_log_likelihoods(past, data.take(np.flatnonzero(~is_new)[:_OLD_ROWS]))
    threshold = np.quantile(old, _USUAL_WORST) - RECIPE.usual_surprise
    surprise = (threshold - new).clip(0).mean() * is_new.sum()
    return float(share + surprise / RECIPE.surprise_of_a_whole_fit)


def _run(
    family: Family,
    data: TrainingData,
    settings: Settings,
    rng: np.random.Generator,
    past: Fit | None = None,
    share: float = 1.0,
) -> tuple[Ensemble, list[str]]:
    """Fit the networks, afresh or from a past fit's, and say why they may not have converged."""
    designs = settings.designs(data, family)
    packed = data.packed(family)
    tasks = [
        Task(design, family, data, packed, own)
        for design, own in zip(designs, private_generators(rng, len(designs)), strict=True)
    ]
    schedule = RECIPE.schedule
    n_rounds = RECIPE.laplace_rounds
    if past is not None:
        tasks = [
            task._replace(design=task.design.with_layers_of(old.architecture), past=old)
            for task, old in zip(tasks, past.ensemble.members, strict=True)
        ]
        warmup = RECIPE.refit_schedule.warmup + round(share * (schedule.warmup + schedule.kept))
        schedule = RECIPE.refit_schedule._replace(warmup=warmup)
        n_rounds = min(n_rounds, 1 + round(share * RECIPE.laplace_refit_rounds))
    if settings.is_laplace:
        n_rounds = math.ceil(n_rounds * math.sqrt(settings.effort))
        members, has_settled = fit_modes(tasks, n_rounds, settings)
        return Ensemble(family, members), [] if has_settled else ["the fit was still improving"]
    ensemble = Ensemble(family, run_chains(tasks, schedule.scaled(settings.effort), settings))
    return ensemble, checks.troubles(ensemble, data)


def _outcome(fit: Fit, data: TrainingData, troubles: list[str]) -> Outcome:
    relevance = checks.relevance(fit.ensemble, data, fit.encoding.source, fit.reader.n_columns)
    return Outcome(fit, troubles, relevance)


def _fit_afresh(
    rows: Rows, encoding: Encoding, settings: Settings, rng: np.random.Generator
) -> Outcome:
    data = _training_data(rows, encoding)
    hashes = fingerprints(data.inputs, *data.observed)
    imputer = Imputer(encoding, Copula.learn(data.inputs.dense), float(rows.weights.sum()))
    if rows.n_classes is None:
        family = choose_family(data, settings, rng)
    else:
        family = Classes(rows.n_classes)
    ensemble, troubles = _run(family, data, settings, rng)
    ensemble = with_calibrated_mean(ensemble, data)
    fit = Fit(imputer, ensemble, hashes, len(rows.weights), _model_of(settings))
    return _outcome(fit, data, troubles)


def _continue_fit(
    past: Fit, rows: Rows, settings: Settings, rng: np.random.Generator
) -> Outcome | None:
    """Return the past fit carried on to these rows, or None if too much has changed."""
    data = _training_data(rows, past.encoding)
    hashes = fingerprints(data.inputs, *data.observed)
    share = _share_to_redo(past, data, hashes)
    if not share <= RECIPE.most_refit_share:
        return None
    # Under the same seed, each refit would meet the same noise again.
    last_draw = past.ensemble.members[0].draws[-1:]
    rng = np.random.default_rng([int(rng.integers(2**63)), *fingerprints(last_draw).tolist()])
    ensemble, troubles = _run(past.family, data, settings, rng, past, share)
    ensemble = replace(ensemble, shift=past.ensemble.shift)
    return _outcome(replace(past, ensemble=ensemble, fingerprints=hashes), data, troubles)


def make_fit(rows: Rows, settings: Settings, rng: np.random.Generator, past: Fit | None) -> Outcome:
    """Continue the `past` fit if the rows allow it, and otherwise fit afresh."""
    y = rows.observed.y.reshape(len(rows.weights), -1)
    if rows.n_classes is not None:
        y = (y == np.arange(min(rows.n_classes, MAX_TARGETS))).astype(float)  # one-hot
    encoding = Encoding.learn(rows.reader, rows.table, rows.weights, y)
    if past is not None and _can_continue(past, rows, encoding, settings):
        outcome = _continue_fit(past, rows, settings, rng)
        if outcome is not None:
            return outcome
    return _fit_afresh(rows, encoding, settings, rng)
