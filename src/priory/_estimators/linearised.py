"""``method="laplace"``: MacKay's (1992) evidence updates around a refitted mode.

The network sets the locations. The other outputs are constants, fitted between the rounds.
"""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from priory._base.limits import check_dense
from priory._base.threads import spans
from priory._base.types import Array, Floats
from priory._estimators.ensemble import Member
from priory._estimators.gaussian import Gaussian, OverRows, OverWeights, lines_at_a_time, stop_if
from priory._estimators.priors import Prior
from priory._estimators.recipe import RECIPE, Design, Settings, plenty
from priory._estimators.starts import Start
from priory._estimators.task import Task
from priory._inference.bfgs import climb
from priory._inference.progress import Progress
from priory._models.table_network import TableLikelihood

_LARGEST_JACOBIAN = 10**7  # entries, for a network with too many weights for a dense curvature
_CONSTANTS_ROWS = 4000  # are enough to fit a few constants
_CONSTANTS_ITERATIONS = 8
_LEAST_INFORMATION = 0.05  # in a row's location, so that a sure row has no huge residual
_MOST_LEVERAGE = 0.9  # of the average row
_ALLOWED_GAIN = 0.015, 0.1  # nats a row in the last round: a tenth of all gained, in this range


class _Network:
    """One network on its way to its mode."""

    def __init__(self, task: Task, settings: Settings, halt: Array) -> None:
        self.design, self.family, self.data, rows, self.rng, self.past = task
        self.architecture = settings.architecture(self.design, self.data, self.family)
        n_weights, self.n_locations = self.architecture.n_weights, self.architecture.n_varying
        n_lines = self.data.n_rows * self.n_locations
        if n_lines * n_weights > _LARGEST_JACOBIAN:
            check_dense(n_weights, 'method="laplace"', 'use method="mcmc", or fewer hidden units')
        self.form = OverRows if 2 * n_lines < n_weights else OverWeights
        self.prior = Prior.of(self.architecture, self.design, self.family, self.data)
        self.rough, self.likelihood = (
            TableLikelihood(
                self.architecture, self.family.function, self.family.offsets, rows, dtype
            )._evaluator()
            for dtype in ("float32", "float64")
        )
        self.is_free = np.ones(n_weights)
        self.is_free[self.architecture.constants] = 0
        self.precisions, self.halt = self.prior.guess, halt
        self.seed = self.rng.integers(2**63)  # simulations repeat, so that the rounds can settle

    @property
    def precision(self) -> Floats:
        return np.asarray(self.precisions[self.prior.group])

    def start(self, effort: float) -> None:
        if self.past is not None and self.past.mode is not None:
            self.x, self.precisions = self.past.mode.copy(), self.past.precisions
            self.likelihood.offsets[:] = self.past.offsets[-1]
            return
        has_noise, gain = self.architecture.n_constant > 0, 0.0
        if plenty(self.data) == 1 or not has_noise:
            self.x, gain = self._descend(effort, is_sharp=True)
        if has_noise and gain < RECIPE.laplace_sharp_gain:
            # The hidden layers can find little, and at a sharp mode that little is mostly noise.
            first, last = (
                RECIPE.laplace_smoothing * s for s in (self.design.first, self.design.last)
            )
            self.design = self.design._replace(first=first, last=last, start=Design((), 0).start)
            self.prior = Prior.of(self.architecture, self.design, self.family, self.data)
            self.precisions = self.prior.guess
            self.x, _ = self._descend(effort, is_sharp=False)
        self.leverage = min(0.5, len(self.x) / self.data.weights.sum())
        self.update_constants()

    def _descend(self, effort: float, is_sharp: bool) -> tuple[Floats, float]:
        """Return Adam's weights, and by what factor the hidden layers cut the misfit.

        The linear path goes first. A smooth start keeps its result, so that the hidden layers are
        left with what it cannot do.
        """
        start = Start(
            self.architecture, self.rough, self.family, self.data, self.precision,
            self.design.start, self.rng,
        )  # fmt: skip
        precision = start.weakened(self.precision) if is_sharp else self.precision
        first = start.x.copy()
        start.descend(start.linear_path, precision, RECIPE.adam_held_share * effort, self.halt)
        linear_misfit = start.misfit(self.rng)
        if is_sharp and self.architecture.n_constant:
            start.x[:] = first
        start.descend(start.locations, precision, effort, self.halt)
        return start.x, linear_misfit / max(start.misfit(self.rng), 1e-12)

    def _whitened_jacobian(self) -> Iterator[Floats]:
        """Yield the locations' Jacobian times a root of their Fisher information, in blocks."""
        architecture, n = self.architecture, self.n_locations
        rng = np.random.default_rng(self.seed)
        for span in spans(self.data.n_rows, lines_at_a_time(architecture.n_weights**2 // 2)):
            part = self.data.take(np.arange(*span))
            outputs, activations = architecture.forward(
                self.x, part.inputs, self.likelihood.offsets
            )
            information = self.family.information(outputs[:, None], part.observed, rng)[:, :n, :n]
            values, vectors = np.linalg.eigh(information * part.weights[:, None, None])
            for root in (vectors * np.sqrt(values.clip(0))[:, None]).T:
                stop_if(self.halt)
                yield architecture.jacobian(self.x, part.inputs, activations, root)

    def approximate(self) -> None:
        """Find the Gaussian about x, and how many weights of each group the data have decided."""
        self.gaussian: Gaussian = self.form(self.precision, self._whitened_jacobian(), self.halt)
        self.decided = self.prior.sums(1 - self.precision * self.gaussian.variances).clip(0)
        decided_share = self.decided.sum() / self.n_locations / self.data.weights.sum()
        self.leverage = min(_MOST_LEVERAGE, decided_share)

    def update_prior(self) -> None:
        self.precisions = self.prior.most_evident(self.x, self.decided)
        if self.family.name == "classes" and self.architecture.hidden:
            # Sure logits have no curvature, so under a wider prior the Gaussian spills over the
            # wall beside them, and every prediction drifts to a coin toss.
            self.precisions = np.maximum(self.precisions, self.prior.guess)

    def update_constants(self) -> None:
        """Fit the noise to residuals that are widened by what the mode has taken from them."""
        if not self.architecture.n_constant:
            return
        family, data, n = self.family, self.data.head(_CONSTANTS_ROWS), self.n_locations
        offsets, constants = self.likelihood.offsets, self.x[self.architecture.constants]
        outputs = self.architecture.forward(self.x, data.inputs, offsets)[0]
        columns = family.columns(data.observed)
        weights = data.weights * self.data.weights.sum() / data.weights.sum()
        rng = np.random.default_rng(self.seed)
        information = family.information(outputs[:, None], data.observed, rng)
        slopes = family.function.terms(outputs, columns)[1][:n].T
        # A Newton step for each row is its residual, in any family.
        own = information[:, :n, :n] + _LEAST_INFORMATION * np.eye(n)
        residuals = np.linalg.solve(own, slopes[..., None])[..., 0].T
        outputs[:n] -= (1 / math.sqrt(1 - self.leverage) - 1) * residuals
        learnt = slice(n, n + len(constants))
        precision = self.precision[self.architecture.constants]
        total = np.einsum("r,rjk->jk", weights, information)[: learnt.stop, : learnt.stop]
        freedom = 1 - self.leverage  # the share of the rows that is left to show the noise

        def objective(change: Floats) -> tuple[float, Floats]:
            """The locations may shift too, since some constants are bound up with them."""
            stop_if(self.halt)
            moved = outputs.copy()
            moved[: len(change)] += change[:, None]
            values, slopes = family.function.terms(moved, columns)
            gradient, new = freedom * slopes[: len(change)] @ weights, constants + change[n:]
            gradient[n:] -= precision * new
            return freedom * values @ weights - precision @ new**2 / 2, gradient

        scales = (freedom * total.diagonal() + np.append(np.ones(n), precision)) ** -0.5
        change = climb(objective, np.zeros(len(scales)), scales, 1e-3, _CONSTANTS_ITERATIONS).x
        constants += change[n:]
        outputs[: len(change)] += change[:, None]
        if len(tails := family.tails()) > 1:
            fits = [
                family.function.terms(outputs + (new - offsets)[:, None], columns)[0] @ weights
                for new in tails
            ]
            offsets[:] = tails[np.argmax(fits)]
        self.constants_precision = freedom * total[learnt, learnt] + np.diag(precision)

    def refit(self, iterations: int) -> float:
        """Climb in the coordinates that the last Gaussian makes round, and return the gain."""
        x, precision, gaussian = self.x, self.precision, self.gaussian

        def objective(z: Floats) -> tuple[float, Floats]:
            stop_if(self.halt)
            point = x + self.is_free * gaussian.shift(z)
            value, gradient = self.likelihood.value_and_gradient(point)
            pull = precision * point
            return value - pull @ point / 2, gaussian.slopes(self.is_free * (gradient - pull))

        found = climb(objective, np.zeros(gaussian.size), np.ones(gaussian.size), 1e-3, iterations)
        self.x = x + self.is_free * gaussian.shift(found.x)
        return found.history[-1] - found.history[0]

    def explained(self) -> float:
        """Return about how many nats the locations say of a row's y."""
        data = self.data.head(_CONSTANTS_ROWS)
        outputs = self.architecture.forward(self.x, data.inputs, self.likelihood.offsets)[0]
        probes = self.family.probes(outputs[:, None], data.observed, self.rng)[:, 0]
        ratios = outputs.var(axis=1) * np.mean(probes**2, axis=1)  # of signal to noise
        return float(np.log1p(ratios).sum() / 2)

    def member(self, n_pairs: int) -> Member:
        """Return mirrored pairs of draws. Their noise is orthogonal, for a truer covariance."""
        size, constants = self.gaussian.size, self.architecture.constants
        noise = self.rng.standard_normal((max(n_pairs, size), min(n_pairs, size)))
        frame = np.linalg.qr(noise)[0] * math.sqrt(len(noise))
        frame = frame if size <= n_pairs else frame.T
        shifts = np.concatenate([self.gaussian.shift(z) for z in np.array_split(frame, 4)])
        if self.architecture.n_constant:
            root = np.linalg.inv(np.linalg.cholesky(self.constants_precision))
            shifts[:, constants] = self.rng.standard_normal((n_pairs, len(root))) @ root
        draws = self.x + np.stack([shifts, -shifts], axis=1).reshape(-1, len(self.x))
        if self.architecture.n_constant:
            # The posterior of a log scale is skewed: its mean is above its mode by its variance.
            draws[:, constants.start] += root[:, 0] @ root[:, 0] * (not self.family.is_discrete)
        offsets = np.tile(self.likelihood.offsets, (len(draws), 1))
        return Member(self.architecture, draws, offsets, self.precisions, 1.0, self.x)

    def fit(
        self, effort: float, n_rounds: int, n_pairs: int, tick: Callable[[], None]
    ) -> tuple[Member, float]:
        """Return the network, and its last round's gain as a share of what may be left."""
        iterations = math.ceil(RECIPE.laplace_iterations * math.sqrt(effort))
        with np.errstate(all="ignore"):
            self.start(effort)
            for index in range(n_rounds):
                self.approximate()
                self.update_prior()
                if index == 0 and n_rounds > 1 and self.past is not None:
                    # Heavy tails would write off a surprising new row before trying to fit it.
                    self.likelihood.offsets[:] = self.family.tails()[-1]
                else:
                    self.update_constants()
                gain = self.refit(iterations)
                tick()
            self.approximate()
            total = self.data.weights.sum()
            n_columns = self.data.observed.y[0].size
            allowed = n_columns * np.clip(0.1 * self.explained() / n_columns, *_ALLOWED_GAIN)
            return self.member(n_pairs), gain / (1 + allowed * total)


def fit_modes(tasks: list[Task], n_rounds: int, settings: Settings) -> tuple[list[Member], bool]:
    """Return linearised networks, and whether their searches had stopped gaining."""
    halt, lock = np.zeros(1, bool), threading.Lock()
    networks = [_Network(task, settings, halt) for task in tasks]
    bar = Progress(settings.progress, n_rounds * len(tasks), "fit")

    def tick() -> None:
        with lock:
            bar.add(1)

    def fit(network: _Network) -> tuple[Member, float]:
        return network.fit(settings.effort, n_rounds, RECIPE.laplace_pairs // len(tasks), tick)

    # Even one network gets a thread, which leaves this one free to see Ctrl-C.
    with ThreadPoolExecutor(settings.n_threads, "priory") as pool:
        try:
            members, gains = zip(*pool.map(fit, networks), strict=True)
        finally:
            halt[0] = True
            bar.close()
    return list(members), bool(np.mean(gains) < 1)
