"""A recorded function as a program, and the comparisons that keep it true to the function."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from priory._base.alerts import RecordingError
from priory._base.limits import MAX_RECORDED_NODES
from priory._base.parameters import Bounds
from priory._base.target import Evaluator, show
from priory._base.types import Floats
from priory._core.density import WithFallback
from priory._core.target import log_densities
from priory._graph.node import in_order, scalar_of
from priory._graph.numpy_rules import aggregates
from priory._graph.ops import elementwise as el
from priory._graph.program import Density
from priory._graph.rewrite.loops import roll_loops
from priory._recording.record import Graphs, place_of
from priory._recording.support import RULED_OUT, read_support
from priory._recording.tape import FINEST, Plan

CHANGED = "its data may have changed since it was recorded"
_TOLERANCE = 1e-9  # of the log density's size, or of 1 if that is larger
_AS_GOOD_AS_ZERO = -1e15  # below this, one of the two may overflow before the other
_NUDGE = 2.0**-50  # a relative change in x, whose effect shows the function's own rounding error
_STEP = 1e-5  # relative, for central differences where the function itself is asked
_NOISES = 300  # how many times that effect a difference may be
_CANDIDATES = 200  # points that the program tries, of which the function is given a few
_FIRST_CANDIDATES = 24  # which are enough, unless few of them are inside the support
_FEWEST_CANDIDATES = 8
_CANDIDATE_ENTRIES = 20_000  # over all the candidates, so that many parameters get fewer
_ROUNDING_PROBES = 4  # points at which that change is made
_CONFIRMED_DRAWS = 4  # of a run, at which the function is compared again
_WITNESSES = 2  # the candidates of highest density, at which it is compared before each run
_OUTSIDE_POINTS = 6  # at which it is compared, if no candidate is inside the support
_OVERSTEP = 0.1  # beyond a bound that was found, as a share of the way there
_JUMP_LINES = 8  # from a witness to the farthest candidates, that are searched for a jump
_FAR = 1e6  # a bound this far from zero, on a range that holds zero, would only cost digits
_HALVINGS = 45  # of a line in the search for a jump, which leaves nothing of a smooth change
_SMALLEST_JUMP = 1e-3  # in log density, that counts as one
_MOST_ASKED = (0.05, 0.1, 0.5)  # the share of points that Python may take, at each fineness
_one_at_a_time = threading.RLock()


def _is_zero(value: float) -> bool:
    return not _AS_GOOD_AS_ZERO < value < math.inf


def _is_close(a: float, b: float, slack: float = 0.0) -> bool:
    if _is_zero(a) or _is_zero(b):
        return _is_zero(a) and _is_zero(b)
    return abs(a - b) <= _TOLERANCE * max(1.0, abs(a)) + slack


def _worth_a_transform(lower: Floats, upper: Floats, given: Bounds) -> Bounds:
    holds_zero = (lower <= 0) & (upper >= 0)
    lower = np.maximum(np.where(holds_zero & (lower < -_FAR), -math.inf, lower), given.lower)
    upper = np.minimum(np.where(holds_zero & (upper > _FAR), math.inf, upper), given.upper)
    is_range = lower < upper
    return Bounds(np.where(is_range, lower, given.lower), np.where(is_range, upper, given.upper))


class Recording:
    """The program of a recorded function. It pickles without the function, and then stays as it is.

    Parameters
    ----------
    record : callable
        Gives the function's `Graphs`.
    function : callable
        From a point to the real function's log density there.
    place : (str, int)
        The file and line at which that function is defined.
    given : Bounds
        Those that the user declared, outside which the function must not be called.
    """

    def __init__(
        self,
        record: Callable[[], Graphs],
        function: Callable[[Floats], float],
        place: tuple[str, int],
        given: Bounds,
    ) -> None:
        graphs = record()
        self.record = record
        self.graphs = graphs
        self.function: Callable[[Floats], float] | None = function
        self.place = place
        self.given = given
        self.x = graphs.x
        self.extras = graphs.extras
        support = read_support(graphs.log_density, graphs.x)
        self.bounds = _worth_a_transform(support.lower, support.upper, given)
        self.has_walls = support.has_walls
        self.has_steps = support.has_steps
        self.witnesses: list[Floats] = []  # points of the support, at which a change would show

        self.has_doubt = scalar_of(graphs.doubt) != 0
        self.n_asked = 0
        value = graphs.log_density
        self.value = roll_loops(
            el.where(graphs.doubt, math.nan, value) if self.has_doubt else value
        )
        if not given.is_open:
            tests = el.less_equal(given.lower, self.x), el.less_equal(self.x, given.upper)
            is_within = aggregates.all(el.logical_and(*tests))
            self.value = el.where(is_within, self.value, -math.inf)
        if (size := len(in_order([self.value]))) > MAX_RECORDED_NODES:
            raise RecordingError(
                f"it comes to {size:,} operations, and the limit is {MAX_RECORDED_NODES:,}; "
                "write its loops with arrays",
                *place,
            )
        try:
            self.program = Density(self.value, self.x, as_written=True)
        except (NotImplementedError, ValueError) as error:
            raise RecordingError(f"its graph cannot be compiled: {error}", *place) from error

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["function", "record", "graphs"])

    def evaluator(self) -> Evaluator:
        """Where the graph has a doubt it gives NaN, and the function itself is asked."""
        if self.has_doubt and self.function is not None:
            return WithFallback(self.program.evaluator(), self._asked)
        return self.program.evaluator()

    def _asked(self, point: Floats, needs_gradient: bool) -> tuple[float, Floats]:
        gradient = np.zeros(len(point))
        with _one_at_a_time:
            value = self._called(point)
            if math.isfinite(value):
                self.n_asked += 1
            if needs_gradient and math.isfinite(value):
                for i, step in enumerate(np.diag(_STEP * np.where(point, np.abs(point), 1.0))):
                    ends = np.clip([point + step, point - step], self.given.lower, self.given.upper)
                    rise = self._called(ends[0]) - self._called(ends[1])
                    gradient[i] = rise / (ends[0, i] - ends[1, i]) if math.isfinite(rise) else 0.0
        return math.nan if value == math.inf else value, gradient

    def _called(self, point: Floats) -> float:
        """Return what the function gives, or NaN where it raises, as the program does."""
        assert self.function is not None
        try:
            with np.errstate(all="ignore"):
                return self.function(point.copy())
        except Exception:
            return math.nan

    def _is_rounding(self, point: Floats, expected: float, found: float) -> bool:
        """Whether the function is so ill-conditioned here that a difference means nothing."""
        signs = np.random.default_rng(0).choice([-1, 1], (_ROUNDING_PROBES, len(point)))
        nearby = np.clip(point * (1 + _NUDGE * signs), self.given.lower, self.given.upper)
        values = list(map(self._called, nearby))
        if _is_zero(expected) or any(map(_is_zero, values)):
            return any(_is_zero(value) != _is_zero(expected) for value in values)
        noise = _NOISES * max(abs(value - expected) for value in values)
        return noise > 1 if _is_zero(found) else _is_close(expected, found, noise)

    def compare(self, points: Iterable[Floats], cause: str) -> None:
        """Raise `RecordingError` if the function and the program differ at any of the points."""
        if self.function is None:
            return
        evaluator = self.evaluator()
        for point in map(np.array, points):
            expected, found = self._called(point), evaluator.log_density(point)
            if _is_close(expected, found):
                continue
            if not _is_close(expected, again := self._called(point)):
                reason = f"it is random, or changes as it is called: it gave {expected} and {again}"
            elif self._is_rounding(point, expected, found):
                continue
            else:
                reason = f"{cause}: it gives {expected} and its recording {found}"
            raise RecordingError(f"{reason} at {show(point)}", *self.place)

    def check_reads(self) -> None:
        """If anything that the function read has changed, see whether its graph has too."""
        if self.function is None or not self.graphs.reads.have_changed():
            return
        if (graphs := self.record())[:4] != self.graphs[:4]:
            raise RecordingError(f"{CHANGED}, and would now be recorded differently", *self.place)
        self.graphs = graphs

    def confirm(self, draws: Floats | None = None) -> None:
        """Compare again: before a run at the witnesses, and after it at a few of its draws."""
        points = self.witnesses
        if draws is not None and draws.size:
            rows = draws.reshape(-1, draws.shape[-1])
            chosen = np.linspace(0, len(rows) - 1, _CONFIRMED_DRAWS).astype(int)
            points = list(rows[np.unique(chosen)])
        self.compare(points, CHANGED)
        self.check_reads()

    def _candidates(self, near: Floats | None, rng: np.random.Generator) -> Floats:
        """Return points at many scales, inside the bounds."""
        ndim = self.x.size
        count = max(_FEWEST_CANDIDATES, min(_CANDIDATES, _CANDIDATE_ENTRIES // ndim))
        steps = rng.standard_normal((count, ndim))
        if near is None:
            steps[::2] = np.abs(steps[::2])  # since so many parameters are positive
            is_unbounded = np.isinf(self.bounds.lower) | np.isinf(self.bounds.upper)
            sizes = np.where(is_unbounded, 10 ** rng.uniform(-1, 1, (count, 1)), 1.0)
            return self.bounds.to_user_scale(steps * sizes)
        centres = near[rng.integers(len(near), size=count)]
        sizes = 10 ** rng.uniform(-3, 0, (count, 1)) * np.where(centres, np.abs(centres), 1.0)
        return np.clip(centres + sizes * steps, self.given.lower, self.given.upper)

    def _beyond_bounds(self, point: Floats, rng: np.random.Generator) -> list[Floats]:
        """Return the point moved across a lower, and across an upper, bound that was found."""
        found = []
        for side, ends in [(-1, self.bounds.lower), (1, self.bounds.upper)]:
            moved = ends + side * _OVERSTEP * np.abs(ends - point)
            may_go = np.isfinite(moved) & (self.given.lower <= moved) & (moved <= self.given.upper)
            if may_go.any():
                index = rng.choice(np.flatnonzero(may_go))
                found.append(np.where(np.arange(len(point)) == index, moved, point))
        return found

    def verify(self, near: Floats | None, may_roam: bool) -> float:
        """Compare for the first time, and return the share of the support that Python was given.

        `near` holds rows that are known to matter. Unless it `may_roam`, no others are tried.
        """
        rng = np.random.default_rng(0)
        if near is not None and len(near) == 0:
            near = None
        with np.errstate(all="ignore"):
            if near is not None:
                self._check_does_not_raise(near)
            points = self._candidates(near, rng) if may_roam or near is None else near
            points = np.ascontiguousarray(points)
            evaluator = self.evaluator()
            values = log_densities(evaluator, points[:_FIRST_CANDIDATES])
            if np.count_nonzero(values > RULED_OUT) < _FIRST_CANDIDATES / 4:
                values = np.append(values, log_densities(evaluator, points[_FIRST_CANDIDATES:]))
            points = points[: len(values)]
            is_inside = values > _AS_GOOD_AS_ZERO
            inside, outside = points[is_inside], points[~is_inside]
            self.witnesses = list(inside[np.argsort(-values[is_inside])[:_WITNESSES]])
            chosen = [] if near is None else [near[0]]
            chosen += [*self.witnesses, *inside[:_WITNESSES]]
            chosen += list(outside[:1] if len(inside) else outside[:_OUTSIDE_POINTS])
            if may_roam and len(inside):
                chosen += self._beyond_bounds(self.witnesses[0], rng)
        share = self.n_asked / max(1, len(inside))
        self.compare(chosen, "its recording does not match it")
        return share

    def _check_does_not_raise(self, points: Floats) -> None:
        """An exception where a sampler would start is the user's to see, and no mere NaN."""
        assert self.function is not None
        values = log_densities(self.program.evaluator(), np.ascontiguousarray(points))
        suspects = points[np.isnan(values)]
        if len(suspects) == 0:
            return
        try:
            self.function(suspects[0].copy())
        except Exception as error:
            reason = f"it raises {type(error).__name__} at {show(suspects[0])}: {error}"
            raise RecordingError(reason, *self.place) from error

    def has_jumps(self) -> bool:
        """Whether the density is seen to jump inside its support, where no gradient can lead."""
        if not (self.has_steps and self.witnesses):
            return False
        evaluator = self.evaluator()
        start = self.witnesses[0]
        ends = self._candidates(start[None], np.random.default_rng(0))
        ends = ends[log_densities(evaluator, ends) > _AS_GOOD_AS_ZERO]
        farthest = ends[np.argsort(-np.abs(ends - start).sum(axis=1))[:_JUMP_LINES]]
        with np.errstate(all="ignore"):
            return any(_jump_between(evaluator, start, end) for end in farthest)


def verified(
    function: Callable[..., object],
    record: Callable[[Plan], Graphs],
    call: Callable[[Floats], float],
    bounds: Bounds,
    near: Floats | None,
    may_roam: bool = True,
) -> Recording:
    """Return a recording that matches its function, with the coarsest `Plan` that does."""
    plan = Plan()
    place = place_of(function)
    while True:
        try:
            recording = Recording(partial(record, plan), call, place, bounds)
            is_last = not plan.can_be_finer or plan.fineness == FINEST
            if recording.verify(near, may_roam) > _MOST_ASKED[FINEST if is_last else plan.fineness]:
                reason = "its integrals, loops or matrices are out of a fixed rule's reach"
                raise RecordingError(reason, *place)
        except RecordingError:
            if not plan.can_be_finer or plan.fineness == FINEST:
                raise
            plan.fineness += 1
        else:
            return recording


def _jump_between(evaluator: Evaluator, start: Floats, end: Floats) -> bool:
    """Halve a line again and again, keeping the half whose change the gradient explains least."""

    def at(share: float) -> tuple[float, float, float]:
        value, gradient = evaluator.value_and_gradient(start + share * (end - start))
        return share, value, float(gradient @ (end - start))

    def unexplained(pair: tuple[tuple[float, float, float], tuple[float, float, float]]) -> float:
        (a, at_a, slope_a), (b, at_b, slope_b) = pair
        return float(abs(at_b - at_a - (b - a) * (slope_a + slope_b) / 2))

    pair = at(0.0), at(1.0)
    for _ in range(_HALVINGS):
        middle = at((pair[0][0] + pair[1][0]) / 2)
        pair = max((pair[0], middle), (middle, pair[1]), key=unexplained)
    (_, low, _), (_, high, _) = pair
    return _SMALLEST_JUMP + _TOLERANCE * abs(low) < abs(high - low) < -RULED_OUT / 2
