"""PyMC's call for sampling, on priory's samplers."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory._base.limits import MAX_CHAINS
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_random_state
from priory._graph.errors import UnsupportedError, refuse
from priory._inference import sampling
from priory._inference.chain import Sampler
from priory._inference.compound import Compound
from priory._inference.starts import fault_at, is_usable
from priory._models.graph_target import GraphTarget
from priory.pymc._assignment import STEP_CLASSES, Assignment
from priory.pymc._callbacks import show_draw
from priory.pymc._minibatch import refuse_minibatches
from priory.pymc._model import Model, current_model
from priory.pymc._posterior import checked_request, result_of_sampling
from priory.pymc._result import Result
from priory.pymc._starts import JITTER
from priory.pymc.exceptions import SamplingError
from priory.pymc.step_methods import NUTS

__all__ = ["init_nuts", "sample"]

_USUAL_CHAINS = 4  # the fewest that Vehtari et al. (2021) advise for R-hat
_INITS = (
    *("auto", "adapt_diag", "jitter+adapt_diag", "jitter+adapt_diag_grad", "adapt_full"),
    *("jitter+adapt_full", "advi", "advi+adapt_diag", "advi_map", "map", "jitter+map"),
)
_NUTS_SAMPLERS = (None, "pymc", "nutpie", "numpyro", "blackjax")
# What nutpie, NumPyro and BlackJAX call the settings that count here.
_NUTS_SPELLINGS = {
    "target_accept": ("target_accept", "target_accept_prob", "target_acceptance_rate"),
    "max_treedepth": ("max_treedepth", "max_tree_depth", "maxdepth", "max_num_doublings"),
}
# Those of their keywords that scripts pass to `sample` itself, and that only choose a back end.
_BACK_END_OPTIONS = ("chain_method", "postprocessing_backend", "pickle_backend")
_NUTS_OPTIONS = NUTS._tuning_options | {"target_accept", "max_treedepth", "nuts_kwargs"}


def generator_for(seed: Any) -> np.random.Generator:
    try:
        return as_random_state(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(
            "random_seed must be None, a non-negative integer, a list of them, a Generator or a "
            f"RandomState; got {seed!r}"
        ) from None


def _checked_init(init: Any) -> str:
    if init is None:  # how scripts that pass their own steps say that they need none
        return "adapt_diag"
    if not isinstance(init, str):
        raise TypeError(f"init must be a string, got {init!r}")
    if init.lower() not in _INITS:
        raise ValueError(f"init={init!r} is unknown; choose from {', '.join(_INITS)}")
    return init.lower()


def _nuts_options(sources: Iterable[Mapping[str, Any]], is_external: bool) -> dict[str, Any]:
    """Return the settings that count. Another library's other keywords only tune its own NUTS."""
    found: dict[str, Any] = {}
    for source in sources:
        given = dict(source)
        given |= given.pop("nuts_kwargs", None) or {}
        for name, spellings in _NUTS_SPELLINGS.items():
            for value in (given.pop(key) for key in spellings if key in given):
                if found.setdefault(name, value) != value:
                    raise ValueError(f"{name} is given twice, as {found[name]!r} and {value!r}")
        if given.pop("dense_mass", False) is True:
            found["is_dense"] = True
        if not is_external:
            NUTS(**given)  # which refuses what it does not know
    return found


def _uses_prior(model: Model, initvals: Mapping[Any, Any] | None) -> bool:
    starts = [*(v.declaration.initval for v in model.free_RVs), *dict(initvals or {}).values()]
    return any(isinstance(start, str) and start == "prior" for start in starts)


def _each_chain(initvals: Any, chains: int) -> list[Any]:
    if not isinstance(initvals, Sequence):
        return [initvals] * chains
    if len(initvals) != chains:
        raise ValueError(f"initvals has {len(initvals)} entries, and there are {chains} chains")
    return list(initvals)


def _jitter(is_jittered: Array, rng: np.random.Generator) -> Floats:
    return np.where(is_jittered, rng.uniform(-JITTER, JITTER, len(is_jittered)), 0.0)


def _starting_points(
    model: Model,
    target: GraphTarget,
    initvals: Sequence[Any],
    is_jittered: Array,
    tries: int,
    smooth: bool,
    rng: np.random.Generator,
) -> list[Floats]:
    """Return each chain's start. The target was made with the first of the `initvals`."""
    evaluator = target._free_evaluator()
    points = []
    for given in initvals:
        centre = target._centre
        if given is not initvals[0] or _uses_prior(model, given):
            centre = target._bounds.to_free_scale(model._start(given, rng))
        nearby = (centre + _jitter(is_jittered, rng) for _ in range(tries))
        free = next((x for x in nearby if is_usable(evaluator, x, smooth)), centre)
        if free is centre and (fault := fault_at(target, evaluator, centre, smooth)):
            raise SamplingError(
                f"{fault} at the model's initial point; set initval, or check the model"
            )
        points.append(target._bounds.to_user_scale(free))
    return points


def _jittered_entries(sampler: Sampler) -> Array:
    if not isinstance(sampler, Compound):
        return np.ones(sampler.ndim, bool)
    is_continuous = [not b.is_whole and b.method != "fixed" for b in sampler.blocks]
    return np.repeat(is_continuous, [block.size for block in sampler.blocks])


def _tries(init: str, jitter_max_retries: int) -> int:
    retries = as_count("jitter_max_retries", jitter_max_retries, 0)
    if init == "auto" or init.startswith("jitter"):
        return 1 + retries
    return 0


def sample(
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool | str = True,
    progressbar_theme: Any = None,
    quiet: bool = False,
    step: Any = None,
    var_names: Iterable[str] | None = None,
    nuts_sampler: str | None = None,
    initvals: Any = None,
    start: Any = None,
    init: str | None = "auto",
    jitter_max_retries: int = 10,
    n_init: int = 200_000,
    trace: Any = None,
    discard_tuned_samples: bool = True,
    compute_convergence_checks: bool = True,
    keep_warning_stat: bool = False,
    return_inferencedata: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
    nuts: Mapping[str, Any] | None = None,
    nuts_sampler_kwargs: Mapping[str, Any] | None = None,
    callback: Callable[..., object] | None = None,
    mp_ctx: Any = None,
    blas_cores: int | str | None = "auto",
    model: Model | None = None,
    backend: str | None = None,
    compile_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Draw from the model's posterior.

    Continuous variables move by NUTS (Hoffman and Gelman, 2014). Discrete ones are summed out or
    updated between its trajectories, by Gibbs or Metropolis steps.

    Parameters
    ----------
    draws : int
        How many to keep from each chain.
    tune : int, optional
        The steps of warm-up before them. By default it follows from the number of parameters.
    chains : int, optional
        By default four, or one for each entry of a list of `initvals`.
    cores : int, optional
        Threads; by default one for each core. The draws do not depend on it.
    random_seed : int, list of int, Generator or RandomState, optional
    progressbar : bool or str
        Whether a run that is slow may show its progress.
    progressbar_theme : optional
        It has no effect.
    quiet : bool
        Whether to hide the progress bar, whatever `progressbar` is.
    step : step or list of steps, optional
        For chosen variables, such as ``pm.Slice([x])``. The rest are assigned automatically.
    var_names : list of str, optional
        The variables and Deterministics to record; by default all.
    nuts_sampler : {"pymc", "nutpie", "numpyro", "blackjax"}, optional
        Each of them runs priory's NUTS.
    initvals, start : dict or list of dict, optional
        Starting values by name, for all chains or for each. `start` is the older spelling.
    init : str
        One of PyMC's names. It decides only whether the starts are jittered, as they are by default
        and for ``"jitter+..."``, and whether the metric is dense, as for ``"...adapt_full"``.
    jitter_max_retries : int
        How often to jitter again while the density or its gradient is not finite. After that the
        chain starts at the initial point itself.
    n_init : int
        It has no effect.
    trace : None
        A store for the draws is refused: they are always held in memory.
    discard_tuned_samples : bool
        If false, the result has ``warmup_posterior`` and ``warmup_sample_stats`` too.
    compute_convergence_checks : bool
        Whether to warn of divergences and poor mixing.
    keep_warning_stat : bool
        It has no effect.
    return_inferencedata : bool
        If false, the result can be used as a MultiTrace.
    idata_kwargs : dict, optional
        What else the result holds: ``log_likelihood`` and ``log_prior`` (True, or a list of names),
        ``include_transformed``, ``save_warmup``, and more ``coords`` and ``dims``.
    nuts, nuts_sampler_kwargs : dict, optional
        `target_accept`, `max_treedepth` and `dense_mass` count, the first two in any of the back
        ends' spellings.
    callback : callable, optional
        Called as ``callback(trace=, draw=)`` after every draw, in warm-up too. The chains then take
        turns on one thread. It may raise KeyboardInterrupt to stop them.
    mp_ctx, blas_cores : optional
        They have no effect: the chains run on threads of this process.
    model : Model, optional
        By default, the one whose `with` block is running.
    backend, compile_kwargs : optional
        They choose PyMC's compiler, and have no effect.
    **options
        The keywords of `NUTS`, such as `target_accept`; or a dict of keywords for an automatic
        step, as ``metropolis={"scaling": 5}``.

    Returns
    -------
    Result
        Its ``posterior`` has ``(chains, draws, *shape)`` for each free variable and Deterministic.
        It also has ``sample_stats``, and any ``observed_data`` and ``constant_data``.

    Raises
    ------
    SamplingError
        If the model has no free variable, or no start with a finite density is found.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> counts = [5, 4, 6, 7, 5, 1, 0, 1, 0, 0, 1]
    >>> with pm.Model():
    ...     change = pm.DiscreteUniform("change", 1, 10)
    ...     rates = pm.Exponential("rates", 0.2, shape=2)
    ...     rate = pm.math.switch(np.arange(11) < change, rates[0], rates[1])
    ...     _ = pm.Poisson("counts", rate, observed=counts)
    ...     trace = pm.sample(random_seed=0)
    >>> print(np.median(trace["change"]))
    5.0
    """
    model = current_model(model, "sample")
    refuse_minibatches(model, "pm.sample")
    if not model.free_RVs:
        raise SamplingError("the model has no free variable, so there is nothing to sample")
    if trace is not None:
        raise UnsupportedError(
            "trace=, a store for the draws,",
            "choose variables with var_names=, and save the result with to_netcdf or to_zarr",
        )
    if nuts_sampler not in _NUTS_SAMPLERS:
        raise ValueError(f"nuts_sampler={nuts_sampler!r} is unknown; choose from {_NUTS_SAMPLERS}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, got {callback!r}")
    init = _checked_init(init)
    rng = generator_for(random_seed)

    options |= options.pop("step_kwargs", None) or {}  # PyMC3's spelling
    by_step = {name: options.pop(name) for name in STEP_CLASSES if name in options}
    direct = {key: options.pop(key) for key in _NUTS_OPTIONS if key in options}
    refuse("sample", [key for key in options if key not in _BACK_END_OPTIONS])
    is_external = nuts_sampler not in (None, "pymc") or nuts_sampler_kwargs is not None
    for_nuts = direct, by_step.get("nuts"), nuts, nuts_sampler_kwargs
    by_step["nuts"] = _nuts_options(filter(None, for_nuts), is_external)
    is_dense = by_step["nuts"].pop("is_dense", False) or init.endswith("adapt_full")
    assignment = Assignment(model, step, by_step)

    initvals = start if initvals is None else initvals
    if chains is None:
        chains = len(initvals) if isinstance(initvals, Sequence) else _USUAL_CHAINS
    draws = as_count("draws", draws)
    chains = as_count("chains", chains, 1, MAX_CHAINS)
    initvals = _each_chain(initvals, chains)
    target = model._target(initvals[0])
    shows_warmup = (idata_kwargs or {}).get("save_warmup", not discard_tuned_samples)
    keeps_warmup = bool(shows_warmup) or callback is not None
    sampler = assignment.sampler(target, tune, "dense" if is_dense else "auto", keeps_warmup)
    is_jittered = _jittered_entries(sampler)
    tries = _tries(init, jitter_max_retries)
    points = _starting_points(
        model, target, initvals, is_jittered, tries, sampler.needs_gradient, rng
    )

    n_shown = draws + (sampler.kept(sampler.warmup) if shows_warmup else 0)
    request = checked_request(model, chains, n_shown, var_names, return_inferencedata, idata_kwargs)
    sampling.check_size(sampler, target, chains, draws)
    states = sampling.start_chains(sampler, target, points, rng)
    progress = None if progressbar and not quiet else False
    watch = None if callback is None else partial(show_draw, callback, model)
    run = sampling.run_chains(sampler, target, states, draws, cores, None, progress, watch=watch)
    run.stats |= assignment.derived_stats(run)
    warmup = None
    if keeps_warmup:
        warmup, run = sampling.split_warmup(run)
    if compute_convergence_checks and run.draws.shape[1] == draws:
        sampling.report(run, target)
    if printing := sys.modules.get("priory.pytensor.printing"):  # or else nothing can print
        values_of = partial(target._values_at, points=run.draws.reshape(-1, target.ndim))
        printing.print_draws(model.named_vars.values(), values_of)
    return result_of_sampling(model, target, run, request, warmup if shows_warmup else None)


def init_nuts(
    *,
    init: str = "auto",
    chains: int = 1,
    n_init: int = 500_000,
    model: Model | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    quiet: bool = False,
    jitter_max_retries: int = 10,
    tune: int | None = None,
    initvals: Any = None,
    **options: Any,
) -> tuple[list[dict[str, Array]], NUTS]:
    """Return a start for each chain and a step, to pass to `sample` as `initvals` and `step`.

    Parameters
    ----------
    init : str
        As for `sample`. Here it decides only whether the starts are jittered.
    chains : int
    n_init : int
        It has no effect.
    model : Model, optional
        By default, the one whose `with` block is running. Its free variables must be continuous.
    random_seed : int, list of int, Generator or RandomState, optional
    progressbar, quiet : bool
        They have no effect.
    jitter_max_retries : int
        How often to jitter again while the density or its gradient is not finite.
    tune : int, optional
        It has no effect; pass it to `sample`.
    initvals : dict or list of dict, optional
        The values to jitter, by name, for all chains or for each.
    **options
        Those of `NUTS`, such as `target_accept`.

    Returns
    -------
    starts : list of dict
        Each has every free variable on its unconstrained scale, under a name such as
        ``sigma_log__``.
    step : NUTS
    """
    model = current_model(model, "init_nuts")
    for variable in model.free_RVs:
        if variable.is_discrete:
            raise ValueError(f"init_nuts needs continuous variables, and {variable.label} is not")
    step = NUTS(model=model, **options)
    initvals = _each_chain(initvals, as_count("chains", chains, 1, MAX_CHAINS))
    target = model._target(initvals[0])
    is_jittered = np.ones(target._free_ndim, bool)
    tries = _tries(_checked_init(init), jitter_max_retries)
    rng = generator_for(random_seed)
    points = _starting_points(model, target, initvals, is_jittered, tries, smooth=True, rng=rng)
    free = {v.value_name: v.scale.to_free(v) if v.scale else v for v in model.free_RVs}
    values = target._values_at([x.node for x in free.values()], np.array(points))
    by_name = dict(zip(free, values, strict=True))
    starts = [{name: x[chain, ...] for name, x in by_name.items()} for chain in range(chains)]
    return starts, step
