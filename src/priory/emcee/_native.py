"""Steps of an ensemble whose function has been recorded."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.alerts import RecordingError
from priory._base.parameters import Bounds
from priory._base.target import show
from priory._base.types import Array, Floats
from priory._core.samplers import ensemble as compiled
from priory._core.target import log_densities
from priory._graph.interpret import interpret_draws
from priory._models.recording import CHANGED, verified
from priory._recording.record import VECTOR, record
from priory.emcee import moves as built_in
from priory.emcee.backends.backend import Steps
from priory.emcee.state import State

if TYPE_CHECKING:
    from priory.emcee.ensemble import EnsembleSampler

_BLOB_TOLERANCE = 1e-8  # relative, between the function's blobs and the recording's


def _entries(blobs: Array) -> list[Array]:
    """Return a (count, -1) view of each field."""
    fields = [blobs[name] for name in blobs.dtype.names] if blobs.dtype.names else [blobs]
    return [field.reshape(len(blobs), -1) for field in fields]


class Recorded:
    """A sampler's function as a program, with its blobs."""

    def __init__(self, sampler: "EnsembleSampler", state: State) -> None:
        bound = sampler.log_prob_fn
        self.sampler = sampler
        self.given = bound.f, bound.args, bound.kwargs
        prepare: Callable[[Any], Any] = sampler._argument_for
        graphs = partial(
            record,
            bound.f,
            sampler.ndim,
            bound.args,
            bound.kwargs,
            prepare=lambda x: prepare(x[None]) if sampler.vectorize else prepare(x[None])[0],
            read=(lambda results: results[0]) if sampler.vectorize else (lambda result: result),
            has_extras=True,
        )
        bounds = Bounds.from_pairs(None, sampler.ndim)
        self.recording = verified(bound.f, graphs, self._called, bounds, state.coords)
        if self.recording.graphs.changes_x:
            reason = "it assigns to its argument, which in emcee moves the walker"
            raise RecordingError(reason, *self.recording.place)
        self.evaluator = self.recording.evaluator()
        self.like = state.blobs
        self.confirm(state.coords[np.argsort(-state.log_prob)[:1]])

    def _called(self, point: Floats) -> float:
        return float(self.sampler._in_python(point[None])[0][0])

    def blobs_at(self, points: Floats) -> Array:
        """Return the blobs for (count, ndim) points, laid out as the function's own are."""
        blobs = np.zeros((len(points), *self.like.shape[1:]), self.like.dtype)
        found = interpret_draws(self.recording.extras, {VECTOR: points}, len(points))
        table = np.hstack([each.reshape(len(points), -1) for each in found])
        fields = _entries(blobs)
        ends = np.cumsum([0, *(field.shape[1] for field in fields)])
        if ends[-1] != table.shape[1]:
            raise RecordingError("its blobs do not fit their dtype", *self.recording.place)
        with np.errstate(invalid="ignore"):
            for field, (start, end) in zip(fields, itertools.pairwise(ends), strict=True):
                field[...] = table[:, start:end]
        return blobs

    def confirm(self, points: Floats) -> None:
        """Raise `RecordingError` unless the function still agrees, in its blobs too."""
        self.recording.compare(points, CHANGED)
        self.recording.check_reads()
        if self.like is None and not self.recording.extras:
            return
        log_prob, expected = self.sampler._in_python(points)
        if expected is None or self.like is None or not self.recording.extras:
            raise RecordingError("it returns blobs only at times", *self.recording.place)
        pairs = zip(_entries(expected), _entries(self.blobs_at(points)), strict=True)
        for a, b in pairs:
            if a.dtype.kind not in "biuf" or b.dtype.kind not in "biuf":
                raise RecordingError("its blobs are not all numbers", *self.recording.place)
            is_close = np.isclose(a, b, _BLOB_TOLERANCE, _BLOB_TOLERANCE * np.abs(a).max(), True)
            if not is_close[np.isfinite(log_prob)].all():
                reason = f"its blobs differ from their recording near {show(points[0])}"
                raise RecordingError(reason, *self.recording.place)

    def if_nan(self, point: Floats) -> float:
        """The function itself says whether NaN is an error, as it is in emcee."""
        return float(self.sampler._checked_in_python(point[None])[0][0])

    def log_probs(self, coords: Floats) -> tuple[Array, Array | None]:
        """As `compute_log_prob`, for a move that is written in Python."""
        points = np.ascontiguousarray(coords, float)
        values = log_densities(self.evaluator, points)
        for row in np.flatnonzero(np.isnan(values) | ~np.isfinite(points).all(axis=1)):
            values[row] = self.if_nan(points[row])
        return values, None if self.like is None else self.blobs_at(points)


def _twin_of(move: Any, nwalkers: int, ndim: int) -> compiled.Move | None:
    """A subclass, or a move with a method replaced, is the user's own."""
    is_ours = type(move).__module__ == built_in.__name__
    is_changed = not vars(move).keys().isdisjoint({"propose", "update", "tune", "setup"})
    if not is_ours or is_changed or (hasattr(move, "nsplits") and "get_proposal" in vars(move)):
        return None
    try:
        twin: compiled.Move | None = move._compiled(nwalkers, ndim)
        if twin is not None:
            twin.check(nwalkers, ndim)
    except ValueError:  # the move in Python says what is wrong
        return None
    return twin


class Loop:
    """The compiled loop, with a sampler's moves and its random numbers."""

    def __init__(self, recorded: Recorded, moves: Sequence[compiled.Move]) -> None:
        self.recorded = recorded
        sampler = recorded.sampler
        self.random: Any = sampler._random  # whose state is the old kind of tuple
        self.stream = compiled.Stream(self.random._bit_generator)
        self.takes_normals = not all(
            isinstance(x, compiled.Stretch | compiled.Snooker) for x in moves
        )
        self.ensemble = compiled.Ensemble(
            recorded.evaluator,
            sampler.nwalkers,
            moves,
            sampler._weights,
            self.stream,
            recorded.if_nan,
        )

    @classmethod
    def of(cls, recorded: Recorded) -> "Loop | None":
        """Return the loop, if all the sampler's moves have compiled twins."""
        sampler = recorded.sampler
        twins = [_twin_of(move, sampler.nwalkers, sampler.ndim) for move in sampler._moves]
        return None if None in twins else cls(recorded, list(filter(None, twins)))

    def run(self, state: State, n_rows: int, thin: int) -> tuple[Steps, BaseException | None]:
        """Return the rows after every `thin` steps from a state, and whatever cut them short."""
        shape = (n_rows, *state.coords.shape)
        error = None
        chain, log_prob = np.empty(shape), np.empty(shape[:2])
        accepted = np.empty(shape[:2], np.int64)
        if self.takes_normals:
            *_, self.stream.has_spare, self.stream.spare = self.random.get_state()
        start = np.array(state.coords, float, order="C"), np.array(state.log_prob, float)
        try:
            self.ensemble.advance(*start, thin, chain, log_prob, accepted)
        except BaseException as raised:
            error = raised
            rows = slice(self.ensemble.n_done)
            chain, log_prob, accepted = chain[rows], log_prob[rows], accepted[rows]
        random_state = self.random.get_state()
        if self.takes_normals:
            random_state = (*random_state[:3], int(self.stream.has_spare), self.stream.spare)
            self.random.set_state(random_state)
        return Steps(chain, log_prob, self._blobs(state, chain), accepted, random_state), error

    def _blobs(self, state: State, chain: Floats) -> Array | None:
        """They are found only where a walker has moved."""
        if state.blobs is None or not len(chain):
            return None
        has_moved = (chain != np.concatenate([state.coords[None], chain[:-1]])).any(axis=2)
        table = state.blobs
        if has_moved.any():
            table = np.concatenate([table, self.recorded.blobs_at(chain[has_moved])])
        rows = np.broadcast_to(np.arange(len(state.blobs)), has_moved.shape).copy()
        rows[has_moved] = np.arange(len(state.blobs), len(table))
        return table[np.maximum.accumulate(rows)]
