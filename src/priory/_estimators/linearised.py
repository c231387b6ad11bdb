"""``method="laplace"``: MacKay's (1992) evidence updates around a refitted mode.

The network sets the locations. The other outputs are constants, fitted between the rounds. The
curvature is the Gauss-Newton matrix, and predictions come from the network linearised at its mode
(Immer, Korzepa and Bauer, 2021).
"""

import math
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from priory._base.limits import check_dense
from priory._base.threads import ThreadPool, spans
from priory._base.types import Array, Floats
from priory._estimators.ensemble import Member
from priory._estimators.families import Classes
from priory._estimators.gaussian import DualGaussian, Gaussian, PrimalGaussian, block_size, stop_if
from priory._estimators.priors import Prior
from priory._estimators.protocols import Likelihood
from priory._estimators.recipe import RECIPE, Settings
from priory._estimators.starts import Start
from priory._estimators.task import Task
from priory._inference.bfgs import climb
from priory._inference.progress import Progress
from priory._models.table_network import TableLikelihood

_LARGEST_JACOBIAN = 10**7  # entries, for a network with too many weights for a dense curvature
_CONSTANTS_ROWS = 4000  # are enough to fit a few constants
_CONSTANTS_ITERATIONS = 8
_LEAST_INFORMATION = 0.05  # in a row's location, so that a sure row has no huge residual
_TOLERANCE = 1e-3  # nats; a search that gains less stops
_DUAL_RATIO = 2  # the dual Gaussian is used with more weights than this for each row and location
_DRAW_BLOCKS = 4  # in which the draws are made, so that no call to BLAS is long
_EXCESS_FALL = 0.5  # nats that a draw may cost beyond what its Gaussian supposes; that of one sd
_STUCK = 3  # times what a round may gain; a network this far behind the best has a poor mode

# These were tuned on benchmarks/validation.py.
_MOST_LEVERAGE = 0.9  # of the average row
_MOST_FIRST_LEVERAGE = 0.5  # before there is a Gaussian, when every weight is counted
# A fit has settled if its last round gained less than this share of all that it explains, held to
# this range of nats for each value of y, and one nat besides.
_ALLOWED_SHARE = 0.1
_ALLOWED_RANGE = 0.015, 0.1


class _Network:
    """One network on its way to its mode."""

    def __init__(self, task: Task, settings: Settings, halt: Array) -> None:
        self.design = task.design
        self.family = task.family
        self.data = task.data
        self.rng = task.rng
        self.architecture = settings.architecture(self.design, self.data, self.family)
        n_weights = self.architecture.n_weights
        self.n_locations = self.architecture.n_varying
        n_fitted_values = self.data.n_rows * self.n_locations
        if n_fitted_values * n_weights > _LARGEST_JACOBIAN:
            check_dense(n_weights, 'method="laplace"', 'use method="mcmc", or fewer hidden units')
        self.form = DualGaussian if _DUAL_RATIO * n_fitted_values < n_weights else PrimalGaussian
        self.prior = Prior.of(self.architecture, self.design, self.family, self.data)
        parts = self.architecture, self.family.function, self.family.offsets, task.rows
        self.adam_likelihood: Likelihood = TableLikelihood(*parts, "float32")._evaluator()
        self.likelihood: Likelihood = TableLikelihood(*parts, "float64")._evaluator()
        self.offsets = self.likelihood.offsets  # the kernel reads this very array
        self.is_free = np.ones(n_weights)
        self.is_free[self.architecture.constants] = 0
        self.precisions = self.prior.guess
        self.halt = halt
        self.seed = self.rng.integers(2**63)  # simulations repeat, so that the rounds can settle

    @property
    def precision(self) -> Floats:
        return np.asarray(self.precisions[self.prior.group])

    def resume(self, past: Member) -> None:
        assert past.mode is not None
        self.x = past.mode.copy()
        self.precisions = past.precisions
        self.offsets[:] = past.offsets[-1]

    def start(self, effort: float, is_sharp: bool) -> None:
        """Descend by Adam, under a weakened prior if sharp, and otherwise a narrowed one."""
        if not is_sharp:
            self.design = self.design._replace(
                first_std=RECIPE.laplace_smoothing * self.design.first_std,
                last_std=RECIPE.laplace_smoothing * self.design.last_std,
            )
            self.prior = Prior.of(self.architecture, self.design, self.family, self.data)
            self.precisions = self.prior.guess
        start = Start(
            self.architecture,
            self.adam_likelihood,
            self.family,
            self.data,
            self.precision,
            self.design.initial_scale,
            self.rng,
        )
        precision = start.weakened(self.precision) if is_sharp else self.precision
        if not self.architecture.n_constant:  # with no noise to fit, nothing else limits the logits
            start.run_adam(start.linear_path, precision, RECIPE.adam_held_share * effort, self.halt)
        start.run_adam(start.locations, precision, effort, self.halt)
        self.x = start.x
        self.leverage = min(_MOST_FIRST_LEVERAGE, len(self.x) / self.data.weights.sum())
        self.update_constants()

    def _whitened_jacobian(self) -> Iterator[Floats]:
        """Yield the locations' Jacobian times a root of their Fisher information, in blocks."""
        architecture = self.architecture
        n = self.n_locations
        rng = np.random.default_rng(self.seed)
        for span in spans(self.data.n_rows, block_size(architecture.n_weights**2 // 2)):
            part = self.data.take(np.arange(*span))
            outputs, activations = architecture.forward(self.x, part.inputs, self.offsets)
            information = self.family.fisher_information(outputs[:, None], part.observed, rng)
            values, vectors = np.linalg.eigh(information[:, :n, :n] * part.weights[:, None, None])
            for root in (vectors * np.sqrt(values.clip(0))[:, None]).T:
                stop_if(self.halt)
                yield architecture.jacobian(self.x, part.inputs, activations, root)

    def approximate(self) -> None:
        """Find the Gaussian about x, and each group's number of well-determined weights."""
        self.gaussian: Gaussian = self.form(self.precision, self._whitened_jacobian(), self.halt)
        self.n_determined = self.prior.sums(1 - self.precision * self.gaussian.variances).clip(0)
        mean_leverage = self.n_determined.sum() / self.n_locations / self.data.weights.sum()
        self.leverage = min(_MOST_LEVERAGE, mean_leverage)

    def update_prior(self) -> None:
        self.precisions = self.prior.evidence_update(self.x, self.n_determined)
        if isinstance(self.family, Classes) and self.architecture.hidden:
            # Sure logits have no curvature, so under a wider prior the Gaussian spills over the
            # wall beside them, and every prediction drifts to a coin toss.
            self.precisions = np.maximum(self.precisions, self.prior.guess)

    def update_constants(self) -> None:
        """Fit the noise to residuals that are widened by what the mode has taken from them."""
        if not self.architecture.n_constant:
            return
        family = self.family
        data = self.data.head(_CONSTANTS_ROWS)
        n = self.n_locations
        offsets = self.offsets
        constants = self.x[self.architecture.constants]
        outputs = self.architecture.forward(self.x, data.inputs, offsets)[0]
        columns = family.columns(data.observed)
        weights = data.weights * self.data.weights.sum() / data.weights.sum()
        rng = np.random.default_rng(self.seed)
        information = family.fisher_information(outputs[:, None], data.observed, rng)
        slopes = family.function.terms(outputs, columns)[1][:n].T
        # A Newton step for each row is its residual, in any family.
        own = information[:, :n, :n] + _LEAST_INFORMATION * np.eye(n)
        residuals = np.linalg.solve(own, slopes[..., None])[..., 0].T
        outputs[:n] -= (1 / math.sqrt(1 - self.leverage) - 1) * residuals
        learnt = slice(n, n + len(constants))
        precision = self.precision[self.architecture.constants]
        total = np.einsum("r,rjk->jk", weights, information)[: learnt.stop, : learnt.stop]
        freedom = 1 - self.leverage  # the share of the rows that is left to show the noise
        halt = self.halt  # the objective is kept, and must not keep this network alive

        def objective(change: Floats) -> tuple[float, Floats]:
            """The locations may shift too, since some constants are bound up with them."""
            stop_if(halt)
            moved = outputs.copy()
            moved[: len(change)] += change[:, None]
            values, slopes = family.function.terms(moved, columns)
            gradient = freedom * slopes[: len(change)] @ weights
            new = constants + change[n:]
            gradient[n:] -= precision * new
            return freedom * values @ weights - precision @ new**2 / 2, gradient

        scales = (freedom * total.diagonal() + np.append(np.ones(n), precision)) ** -0.5
        no_change = np.zeros(len(scales))
        change = climb(objective, no_change, scales, _TOLERANCE, _CONSTANTS_ITERATIONS).x
        constants += change[n:]
        outputs[: len(change)] += change[:, None]
        tails = family.tail_offsets()
        if len(tails) > 1:
            fits = [
                family.function.terms(outputs + (new - offsets)[:, None], columns)[0] @ weights
                for new in tails
            ]
            offsets[:] = tails[np.argmax(fits)]
        self.constants_precision = freedom * total[learnt, learnt] + np.diag(precision)
        self.constants_log_density = lambda shift: objective(np.append(np.zeros(n), shift))[0]

    def held_in(self, shifts: Floats) -> Floats:
        """Shorten the shifts of the constants that cost far more than their Gaussian supposes.

        A mixture's constants lie on a curved ridge. A draw that leaves it has a tail that the data
        rule out, and under a log link that tail sets the mean.
        """
        peak = self.constants_log_density(np.zeros(shifts.shape[1]))
        falls = np.array([peak - self.constants_log_density(shift) for shift in shifts])
        allowed = _EXCESS_FALL + np.sum(shifts @ self.constants_precision * shifts, axis=1) / 2
        return np.asarray(shifts * np.sqrt(allowed / np.fmax(falls, allowed))[:, None])

    def refit(self, iterations: int) -> float:
        """Climb in the coordinates that the last Gaussian whitens, and return the gain."""
        x = self.x
        precision = self.precision
        gaussian = self.gaussian

        def objective(z: Floats) -> tuple[float, Floats]:
            stop_if(self.halt)
            point = x + self.is_free * gaussian.shift(z)
            value, gradient = self.likelihood.value_and_gradient(point)
            penalty_gradient = precision * point
            log_posterior = value - float(penalty_gradient @ point) / 2
            return log_posterior, gaussian.pull_back(self.is_free * (gradient - penalty_gradient))

        size = gaussian.size
        found = climb(objective, np.zeros(size), np.ones(size), _TOLERANCE, iterations)
        self.x = x + self.is_free * gaussian.shift(found.x)
        return found.history[-1] - found.history[0]

    def explained(self) -> float:
        """Return about how many nats the locations say of a row's y."""
        data = self.data.head(_CONSTANTS_ROWS)
        outputs = self.architecture.forward(self.x, data.inputs, self.offsets)[0]
        gradients = self.family.simulated_gradients(outputs[:, None], data.observed, self.rng)[:, 0]
        ratios = outputs.var(axis=1) * np.mean(gradients**2, axis=1)  # of signal to noise
        return float(np.log1p(ratios).sum() / 2)

    def member(self, n_pairs: int) -> Member:
        """Return antithetic pairs of draws (Hammersley and Morton, 1956).

        Their noise is orthogonal, for a truer covariance.
        """
        size = self.gaussian.size
        constants = self.architecture.constants
        noise = self.rng.standard_normal((max(n_pairs, size), min(n_pairs, size)))
        frame = np.linalg.qr(noise)[0] * math.sqrt(len(noise))
        frame = frame if size <= n_pairs else frame.T
        blocks = np.array_split(frame, _DRAW_BLOCKS)
        shifts = np.concatenate([self.gaussian.shift(z) for z in blocks])
        if self.architecture.n_constant:
            root = np.linalg.inv(np.linalg.cholesky(self.constants_precision))
            shifts[:, constants] = self.rng.standard_normal((n_pairs, len(root))) @ root
        draws = self.x + np.stack([shifts, -shifts], axis=1).reshape(-1, len(self.x))
        if self.architecture.n_constant > 1:
            draws[:, constants] = self.x[constants] + self.held_in((draws - self.x)[:, constants])
        if self.architecture.n_constant and not self.family.is_discrete:
            # The posterior of a log scale is skewed: its mean is above its mode by its variance.
            draws[:, constants.start] += root[:, 0] @ root[:, 0]
        offsets = np.tile(self.offsets, (len(draws), 1))
        return Member(
            self.architecture, draws, offsets, self.precisions, step_size=1.0, mode=self.x
        )

    def take_round(self, iterations: int, has_light_tails: bool = False) -> float:
        """Update the prior and the noise, then refit the mode. Return the refit's gain."""
        self.update_prior()
        if has_light_tails:
            self.offsets[:] = self.family.tail_offsets()[-1]
        else:
            self.update_constants()
        gain = self.refit(iterations)
        self.approximate()
        return gain

    def expected_score(self) -> float:
        """Return the log-likelihood less its optimism, as in AICc (Hurvich and Tsai, 1989)."""
        optimism = self.n_determined.sum() / (1 - self.leverage)
        return float(self.likelihood.log_density(self.x) - RECIPE.laplace_optimism * optimism)

    def allowed_gain(self) -> float:
        """Return the most that the last round may gain, if the fit is to count as settled."""
        n_columns = self.data.observed.y[0].size
        per_value = np.clip(_ALLOWED_SHARE * self.explained() / n_columns, *_ALLOWED_RANGE)
        return float(1 + n_columns * per_value * self.data.weights.sum())


class _Mode(NamedTuple):
    """What is kept of a fitted network."""

    member: Member
    gain: float  # of its last round, as a share of what is allowed
    score: float
    allowed_gain: float


def _started(task: Task, settings: Settings, halt: Array) -> list[_Network]:
    """Return the network at its start; with noise to fit, at a sharp start and a smooth one."""
    network = _Network(task, settings, halt)
    if task.past is not None:
        network.resume(task.past)
        return [network]
    network.start(settings.effort, is_sharp=True)
    if not (network.architecture.n_constant and network.architecture.hidden):
        return [network]
    smooth = _Network(task, settings, halt)
    smooth.start(settings.effort, is_sharp=False)
    return [network, smooth]


def _fitted(
    task: Task, n_rounds: int, settings: Settings, halt: Array, tick: Callable[[], None]
) -> tuple[_Network, float]:
    """Return the network at its mode, and the last round's gain as a share of what is allowed."""
    iterations = math.ceil(RECIPE.laplace_iterations * math.sqrt(settings.effort))
    networks = _started(task, settings, halt)
    for network in networks:
        network.approximate()
    for index in range(n_rounds):
        # Heavy tails would write off a surprising new row before trying to fit it.
        has_light_tails = index == 0 and n_rounds > 1 and task.past is not None
        gains = {network: network.take_round(iterations, has_light_tails) for network in networks}
        if index == 0:
            networks = [max(networks, key=_Network.expected_score)]
        tick()
    (network,) = networks
    gain = gains[network]
    for _ in range(n_rounds // 2):  # rows that were taken for outliers may be won back late
        if gain <= network.allowed_gain():
            break
        gain = network.take_round(iterations)
    return network, gain / network.allowed_gain()


def fit_modes(tasks: list[Task], n_rounds: int, settings: Settings) -> tuple[list[Member], bool]:
    """Return linearised networks, and whether their searches had stopped gaining."""
    halt = np.zeros(1, bool)
    lock = threading.Lock()
    bar = Progress(settings.progress, n_rounds * len(tasks), "fit")

    def tick() -> None:
        with lock:
            bar.add(1)

    def fit(task: Task, tick: Callable[[], None] = tick) -> _Mode:
        with np.errstate(all="ignore"):
            network, gain = _fitted(task, n_rounds, settings, halt, tick)
            member = network.member(RECIPE.laplace_pairs // len(tasks))
            return _Mode(member, gain, network.expected_score(), network.allowed_gain())

    def retried(task: Task, mode: _Mode, best_score: float) -> _Mode:
        """Start afresh if it is stuck, as when heavy tails take a small group for outliers."""
        if task.past is not None or best_score - mode.score < _STUCK * mode.allowed_gain:
            return mode
        return max(mode, fit(task, tick=lambda: None), key=lambda each: each.score)

    # Even one network gets a thread, which leaves this one free to see Ctrl-C.
    with ThreadPool(settings.n_threads) as pool:
        try:
            modes = list(pool.map(fit, tasks))
            best_score = max(mode.score for mode in modes)
            modes = list(pool.map(partial(retried, best_score=best_score), tasks, modes))
        finally:
            halt[0] = True
            bar.close()
    return [mode.member for mode in modes], bool(np.mean([mode.gain for mode in modes]) < 1)
