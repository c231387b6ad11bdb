"""Sequential Monte Carlo as users call it: its runs, its result and its file."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from priory._backend import as_target, backend
from priory._base import storage
from priory._base.alerts import ConvergenceWarning, InterruptedWarning, warn
from priory._base.limits import MAX_CHAINS, check_dense, check_memory
from priory._base.parameters import Layout
from priory._base.target import Target
from priory._base.types import Array, FilePath, Floats, Seed, State
from priory._base.validation import as_count, private_generators
from priory._inference import tempering
from priory._inference.attempt import (
    RecordingAttempt,
    pop_record_option,
    pop_record_to_resume,
    try_recording,
)
from priory._inference.blockwise import blockwise
from priory._inference.chain import Sampler
from priory._inference.diagnostics import Advice, mixing_troubles, without_ties
from priory._inference.priors import FrozenPrior, PriorAndLikelihood
from priory._inference.progress import Progress
from priory._inference.sampling import report_nan
from priory._inference.tempering import DRAWING, Stage, TemperedModel, last_mixing
from priory._inference.trace import Trace

_ADVICE = Advice("Raise particles.", "particles", "draws", "the runs found different modes")
_POOR_EVIDENCE = 0.2  # the error in the log, from which it is reported
# The usual population grows with the parameters, between two sizes, and then more slowly.
_FEWEST_PARTICLES = 2000
_PARTICLES_PER_PARAMETER = 200
_MANY_PARTICLES = 4000
_LEAST_PER_PARAMETER = 20
_REQUIRED_PER_PARAMETER = 10  # in a population of the user's choice
_PRIOR_DRAWS = 100  # among which to choose where a recording is compared with its function
_TICKS = 100  # of the progress bar, for a run's tempering and as many for its draws


@dataclass(frozen=True)
class Tempering(Sampler):
    """The settings of the runs. Their stages are taken by `run_smc`, and not by the runner."""

    particles: int

    name = "smc"
    stats: ClassVar = {"lp": np.float64, "log_likelihood": np.float64}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"particles": self.particles}

    def acceptance_rate(self, states: Sequence[State], stats: Mapping[str, Array]) -> float:
        return float(np.mean([last_mixing(state).acceptance_rate for state in states]))


def usual_particles(ndim: int) -> int:
    """Return enough points to fit a few covariances, and to find modes in few dimensions."""
    size = min(_PARTICLES_PER_PARAMETER * ndim, _MANY_PARTICLES)
    return max(_FEWEST_PARTICLES, size, _LEAST_PER_PARAMETER * ndim)


def tempering_for(ndim: int, particles: int | None) -> Tempering:
    check_dense(ndim, "smc", "use nuts")
    size = usual_particles(ndim) if particles is None else particles
    size = as_count("particles", size, _REQUIRED_PER_PARAMETER * (ndim + 2))
    return Tempering(ndim, warmup=0, thin=1, particles=size)


class SmcTrace(Trace):
    """A `Trace` from `smc`. Its draws have equal weights, and each chain is a run of its own.

    Its `stats` are ``lp``, the log of the prior times the likelihood, and ``log_likelihood``.

    Parameters
    ----------
    draws, stats, layout, sampler, states
        As for `Trace`. `smc`, `resume` and `load` pass them.
    """

    _sampler: Tempering
    _prior: FrozenPrior | None = None

    def _evidences(self) -> Floats:
        """Return (chains, 2): each run's log evidence and its error, or NaN until it has one."""
        is_known = np.array([state["phase"] == DRAWING for state in self._states])
        return np.where(is_known, [state["evidence"] for state in self._states], np.nan)

    @property
    def log_evidence(self) -> float:
        """The log of the likelihood's mean over the prior; NaN if the run was cut short."""
        return float(self._evidences()[:, 0].mean())

    @property
    def log_evidence_error(self) -> float:
        """The standard error of `log_evidence`. It cannot allow for a mode that was never found."""
        values, errors = self._evidences().T
        variance = max(np.square(errors).mean(), values.var(ddof=1) if len(values) > 1 else 0)
        return math.sqrt(variance / len(values))

    @property
    def n_calls(self) -> int:
        """How many times the log-likelihood was evaluated."""
        return sum(int(state["calls"][0]) for state in self._states)

    def __repr__(self) -> str:
        evidence = f"log evidence {self.log_evidence:.3f} +- {self.log_evidence_error:.3f}"
        return f"{super().__repr__()[:-1]}, {evidence}>"

    def _resume(self, target: object, draws: int, **options: Any) -> "SmcTrace":
        running = {name: options.pop(name) for name in ("n_jobs", "executor", "progress")}
        if hasattr(target, "_smc_problem"):  # a model of priory.pymc
            return resume_smc(self, target._smc_problem(), draws, **running, **options)
        given = options.pop("prior", None)
        prior = self._prior if given is None else FrozenPrior(given)
        if prior is None:
            raise ValueError("the trace does not hold its prior; pass it again, as prior=")
        tried = _likelihood(target, prior, pop_record_to_resume(target, self, options), options)
        likelihood = tried.recorded or tried.given
        resumed = resume_smc(self, PriorAndLikelihood(prior, likelihood), draws, **running)
        likelihood._confirm(resumed.draws)
        resumed._prior = prior
        resumed._layout = self._layout
        resumed._method = self._method
        return resumed

    def save(self, path: FilePath) -> None:
        """Write the trace to a file that `priory.load` reads and `priory.resume` can continue.

        Parameters
        ----------
        path : str or path
            No suffix is added. The file holds the prior too, if it is made of SciPy's own
            distributions.
        """
        header = {
            "settings": self._sampler.settings(),
            "method": self._method,
            "runs": [{name: len(x) for name, x in state.items()} for state in self._states],
            "prior": self._prior and self._prior.description(),
            **storage.layout_entry(self._layout),
        }
        arrays = {"draws": self.draws} | {f"stats/{k}": x for k, x in self.stats.items()}
        for index, state in enumerate(self._states):
            arrays |= {f"run{index}/{name}": value for name, value in state.items()}
        storage.write(path, "smc", header, arrays)

    @classmethod
    def _restore_runs(cls, archive: storage.Archive) -> "SmcTrace":
        layout = archive.layout()
        settings = archive.header["settings"]
        sampler = tempering_for(as_count("ndim", settings["ndim"]), settings["particles"])
        draws = archive.array("draws", (None, None, layout.ndim))
        stats = {name: archive.array(f"stats/{name}", draws.shape[:2]) for name in sampler.stats}
        chains = range(as_count("the number of chains", len(draws), maximum=MAX_CHAINS))
        states = [_restored_state(archive, k, sampler.ndim, layout.ndim) for k in chains]
        trace = cls(draws, stats, layout, sampler, states)
        trace._method = archive.header["method"]
        if description := archive.header["prior"]:
            trace._prior = FrozenPrior.described(description)
        return trace


def _restored_state(archive: storage.Archive, run: int, ndim: int, width: int) -> State:
    lengths = archive.header["runs"][run]

    def read(name: str, shape: tuple[int | None, ...], dtype: DTypeLike = np.float64) -> Array:
        shape = (lengths[name] if shape[0] is None else shape[0], *shape[1:])
        return archive.array(f"run{run}/{name}", shape, dtype, finite=name != "evidence")

    blank = tempering.blank_state(ndim, np.random.Generator(np.random.SFC64(0)))
    state = {k: read(k, x.shape, x.dtype) for k, x in blank.items() if x.ndim == 1}
    for name, length in {"stages": 4, "leads": 1 + ndim, "spare": width + 2}.items():
        state[name] = read(name, (None, length))
    phase = as_count("a run's phase", state["phase"][0], tempering.STARTING, DRAWING)
    if phase > tempering.STARTING:
        state["positions"] = read("positions", (None, ndim))
        for name in ("base", "tempered", "log_tilts"):
            state[name] = read(name, (len(state["positions"]),))
    if phase > tempering.TEMPERING or len(state["stages"]):
        state |= {name: read(name, (None, ndim)) for name in ("centres", "archive")}
        count = len(state["centres"])
        state |= {name: read(name, (count, ndim, ndim)) for name in ("roots", "inverse_roots")}
        state |= {name: read(name, (count, 2)) for name in ("part_weights", "log_peaks")}
    return state


def _rows_of(problem: TemperedModel, state: State) -> Floats:
    """Return the population as draws, each followed by its statistics."""
    population = tempering.population_of(state)
    points, log_jacobians = problem.to_user_scale(population.positions)
    lp = population.log_density(1) - log_jacobians
    return np.column_stack([points, lp, population.tempered])


def _ticks(state: State, n_rows: int, draws: int) -> int:
    """Beta grows about geometrically, so its log measures the way that tempering has come."""
    stages = state["stages"]
    if len(stages) == 0:
        return 0
    first, now = np.log(stages[[0, -1], 0])
    tempered = 1 if first == 0 else 1 - now / first
    drawn = min(1, n_rows / draws)
    return int(_TICKS * (tempered + drawn))


def run_smc(
    problem: TemperedModel,
    sampler: Tempering,
    runs: list[tuple[State, Floats]],
    draws: int,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> SmcTrace:
    """Take each run on until it has `draws` draws. A run is its state and its rows so far."""
    width = problem.layout.ndim
    proposal = backend.get().proposals["PopulationMoves"]
    size = 8 * len(runs) * (draws + 4 * sampler.particles) * (width + 2)
    check_memory(2 * size, "the draws and the particles", "ask for fewer")
    bar = Progress(progress, 2 * _TICKS * len(runs), "smc")
    try:
        with blockwise(problem.log_likelihood, problem.is_native, n_jobs, executor) as evaluate:
            while min(counts := [len(rows) for _, rows in runs]) < draws:
                index = counts.index(min(counts))  # the run with the fewest draws
                state, rows = runs[index]
                state = Stage(problem, evaluate, proposal, sampler.particles, state).run()
                if state["phase"][0] == DRAWING:
                    rows = np.vstack([rows, _rows_of(problem, state)])
                runs[index] = state, rows
                bar.add(sum(_ticks(x, len(rows), draws) for x, rows in runs) - bar.done)
    except KeyboardInterrupt:
        kept = min(draws, *(len(rows) for _, rows in runs))
        warn(
            f"interrupted {'' if kept else 'during tempering, '}with {kept} of {draws} draws in "
            "each chain; priory.resume(trace, log_likelihood) goes on from here",
            InterruptedWarning,
        )
        draws = kept
    finally:
        bar.close()
    table = np.array([rows[:draws] for _, rows in runs])
    stats = {name: table[..., width + k].copy() for k, name in enumerate(sampler.stats)}
    # The last population may hold draws beyond those asked for, which `resume` gives first.
    states = [state | {"spare": rows[draws:].copy()} for state, rows in runs]
    return SmcTrace(table[..., :width].copy(), stats, problem.layout, sampler, states)


def start_smc(
    problem: TemperedModel,
    sampler: Tempering,
    chains: int,
    draws: int,
    rng: Seed,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> SmcTrace:
    """Make new runs, which have not been checked."""
    generators = private_generators(rng, as_count("chains", chains, maximum=MAX_CHAINS))
    no_rows = np.empty((0, problem.layout.ndim + 2))
    runs = [(tempering.blank_state(sampler.ndim, each), no_rows) for each in generators]
    return run_smc(problem, sampler, runs, draws, n_jobs, executor, progress)


def resume_smc(trace: SmcTrace, problem: TemperedModel, draws: int, **options: Any) -> SmcTrace:
    """Return a checked trace with `draws` more draws in each chain."""
    _check_same_problem(trace, problem)
    table = np.dstack([trace.draws, *trace.stats.values()])
    pairs = zip(trace._states, table, strict=True)
    runs = [(state, np.vstack([rows, state["spare"]])) for state, rows in pairs]
    total = table.shape[1] + as_count("draws", draws)
    resumed = run_smc(problem, trace._sampler, runs, total, **options)
    if resumed.draws.shape[1] == total:
        report(resumed, trace)
    return resumed


def _check_same_problem(trace: SmcTrace, problem: TemperedModel) -> None:
    if (problem.layout.ndim, problem.free_ndim) != (trace._layout.ndim, trace._sampler.ndim):
        raise ValueError(
            f"the trace has {trace._layout.ndim} parameters and the prior {problem.layout.ndim}"
        )
    if "positions" not in (state := trace._states[0]):
        return
    positions, *then = tempering.population_of(state).rows(np.arange(3))
    with np.errstate(all="ignore"):
        now = problem.log_prior(positions), problem.log_likelihood(positions)
    for name, old, new in zip(("prior", "likelihood"), then, now, strict=True):
        if not np.allclose(old, new, rtol=1e-5, atol=1e-6):
            raise ValueError(
                f"the trace was drawn from another target: at one of its points the log {name} was "
                f"{old[0]:.8g} and is now {new[0]:.8g}. Pass the same model and data"
            )


def report(trace: SmcTrace, earlier: SmcTrace | None = None) -> None:
    """Warn of any reason to distrust runs that have finished."""
    report_nan(trace, earlier)
    places = np.flatnonzero(np.ptp(trace.draws, axis=(0, 1)))
    draws = trace.draws[..., places]
    is_whole = (draws == np.rint(draws)).all(axis=(0, 1))
    draws = without_ties(draws, is_whole)
    troubles = mixing_troubles(draws, Layout({trace.names[k]: () for k in places}), _ADVICE)
    left = max(last_mixing(state).correlation for state in trace._states)
    if left >= tempering.INDEPENDENT_ENOUGH:
        troubles.append(
            f"The particles move too slowly: a correlation of {left:.2f} was left between one "
            "population and the next. Raise particles, or reparametrise."
        )
    if not trace.log_evidence_error < _POOR_EVIDENCE:
        troubles.append(
            f"The log evidence is known only to {trace.log_evidence_error:.2g}; raise particles."
        )
    if troubles:
        warn(
            "these draws may not represent the posterior: " + " ".join(troubles), ConvergenceWarning
        )


def _likelihood(
    log_likelihood: object, prior: FrozenPrior, record: bool | None, options: dict[str, Any]
) -> RecordingAttempt:
    """A recording is compared with its function at draws from the prior, and nowhere else."""
    refused = sorted(options.keys() & {"bounds", "gradient"})
    if refused:
        raise TypeError(
            f"smc takes no {refused[0]}=; it needs the prior and the log-likelihood alone"
        )
    if prior.names and not isinstance(log_likelihood, Target):
        options = {"names": prior.names} | options

    def from_prior() -> Floats:
        points = prior.scale.points(prior.draw(_PRIOR_DRAWS, np.random.default_rng(0)))
        return points[np.isfinite(points).all(axis=1)]

    target = as_target(log_likelihood, np.zeros(prior.ndim), options)
    return try_recording(target, record, from_prior, may_roam=False)


def smc(
    log_likelihood: Target | Callable[..., Any],
    prior: object,
    *,
    draws: int = 4000,
    particles: int | None = None,
    chains: int = 1,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    rng: Seed = None,
    **density_options: Any,
) -> SmcTrace:
    """Draw from a posterior by tempering from its prior, and find the evidence.

    It needs no gradient and no starting point, and gives separate modes their right weights.
    A plain function is recorded if it can be, and ``trace.method`` says whether it was.

    Parameters
    ----------
    log_likelihood : callable or Target
        ``log_likelihood(x, *args)`` for a float64 vector `x`. It is called only where the prior is
        positive, and may return -inf. The evidence needs its constants.
    prior : list or dict of frozen scipy.stats distributions
        One for each parameter, continuous or discrete. A dict names them. One whose own parameters
        are arrays stands for a block of that shape.
    draws : int
        How many to keep from each chain.
    particles : int, optional
        The size of the population; by default 2,000 to 4,000, by the number of parameters. More
        find smaller modes.
    chains : int
        Independent runs. Their disagreement is the one sign of a mode that some of them missed.
    n_jobs : int, optional
        Threads for the log-likelihood. By default every core, or one for a Python function.
    executor : concurrent.futures.Executor, optional
        Evaluate the log-likelihood there, in blocks of points. It must pickle.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second.
    rng : int or Generator, optional
        The result depends on this, and not on `n_jobs` or `executor`.
    **density_options
        `names` and `args`, as for `Density`; and `record`, as for `sample`.

    Returns
    -------
    SmcTrace
        Draws of equal weight, with `log_evidence` and `log_evidence_error`. After Ctrl-C it holds
        the last whole stage, from which ``priory.resume(trace, log_likelihood, draws)`` goes on.

    Examples
    --------
    >>> from scipy import stats
    >>> def seven_heads_in_ten(x):
    ...     return np.log(120 * x[0] ** 7 * (1 - x[0]) ** 3)
    >>> trace = smc(seven_heads_in_ten, {"p": stats.uniform(0, 1)}, rng=0)
    >>> print(trace["p"].mean().round(1), np.exp(trace.log_evidence).round(2))
    0.7 0.09
    """
    frozen = FrozenPrior(prior)
    record = pop_record_option(log_likelihood, density_options)
    sampler = tempering_for(frozen.ndim, particles)
    draws = as_count("draws", draws)

    def run(likelihood: Target) -> SmcTrace:
        problem = PriorAndLikelihood(frozen, likelihood)
        trace = start_smc(problem, sampler, chains, draws, rng, n_jobs, executor, progress)
        trace._prior = frozen
        if trace.draws.shape[1] == draws:
            likelihood._confirm(trace.draws)
            report(trace)
        return trace

    return _likelihood(log_likelihood, frozen, record, density_options).run(run)
