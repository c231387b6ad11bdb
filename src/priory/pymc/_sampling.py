"""PyMC's calls for sampling and for the mode, on priory's samplers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from priory._base.types import Array, Floats, Seed
from priory._base.validation import as_count, as_generator
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError, refuse
from priory._inference.metropolis import metropolis
from priory._inference.nuts import nuts as run_nuts
from priory._inference.optimize import find_map
from priory._inference.starts import fault_at, is_usable
from priory._models.graph_target import GraphTarget
from priory.pymc._model import Model, current_model
from priory.pymc._predictive import observed_data
from priory.pymc._result import Result

_METRICS = {
    **dict.fromkeys(["auto", "jitter+adapt_diag", "jitter+adapt_diag_grad", "adapt_diag"], "auto"),
    **dict.fromkeys(["jitter+adapt_full", "adapt_full"], "dense"),
}


class Metropolis:
    """Asks `sample` for priory's adaptive Metropolis, over all free variables at once."""

    def __init__(self, vars: Any = None, *, model: Model | None = None, **options: Any) -> None:
        refuse(type(self).__name__, options)
        listed = vars if isinstance(vars, list | tuple | None) else [vars]
        self.names = None if listed is None else {variable.name for variable in listed}
        self.settings: dict[str, Any] = {}


class NUTS(Metropolis):
    """Asks `sample` for NUTS, which is also the default."""

    def __init__(
        self,
        vars: Any = None,
        *,
        target_accept: float = 0.8,
        max_treedepth: int = 10,
        **options: Any,
    ) -> None:
        super().__init__(vars, **options)
        self.settings = {"target_accept": target_accept, "max_tree_depth": max_treedepth}


def _jittered(
    target: GraphTarget, centre: Floats, rng: np.random.Generator, tries: int, smooth: bool
) -> Floats:
    """Return a start near a point of the unconstrained scale, or else that point itself."""
    evaluator = target._free_evaluator()
    for _ in range(tries):
        free = centre + rng.uniform(-1, 1, len(centre))
        if is_usable(evaluator, free, smooth):
            return target._bounds.to_user_scale(free)
    if fault := fault_at(target, evaluator, centre, smooth):
        raise ValueError(f"{fault} at the model's initial point; set initval, or check the model")
    return target._bounds.to_user_scale(centre)


def _named(named: Sequence[Expression], target: GraphTarget, points: Floats) -> dict[str, Array]:
    """Return the values of variables and deterministics, from points on the last axis."""
    values = target._values_at([x.node for x in named], points.reshape(-1, target.ndim))
    return {
        str(x.name): value.reshape(points.shape[:-1] + value.shape[1:])
        for x, value in zip(named, values, strict=True)
    }


def sample(
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
    step: Metropolis | Sequence[Metropolis] | None = None,
    var_names: Iterable[str] | None = None,
    initvals: Any = None,
    start: Any = None,
    init: str = "auto",
    jitter_max_retries: int = 10,
    return_inferencedata: bool = True,
    nuts: Mapping[str, Any] | None = None,
    model: Model | None = None,
    **options: Any,
) -> Result:
    """Draw from the model's posterior, by NUTS unless `step` is ``Metropolis()``.

    By default there are 4 chains, and `tune` follows from the number of parameters. `cores` counts
    threads. `target_accept` and `max_treedepth` go to NUTS. The result serves as both of PyMC's
    kinds, whatever `return_inferencedata` says.
    """
    model = current_model(model, "sample")
    settings: dict[str, Any] = {
        k: options.pop(k) for k in ("target_accept", "max_treedepth") if k in options
    }
    settings |= nuts or {}
    refuse("sample", options | (settings if step is not None else {}))
    steps = list(step) if isinstance(step, Sequence) else [step or NUTS(**settings)]
    if len(steps) != 1 or not isinstance(chosen := steps[0], Metropolis):
        raise UnsupportedError(f"step={step!r}, which is not one Metropolis or NUTS,")
    if chosen.names not in (None, {variable.name for variable in model.free_RVs}):
        raise UnsupportedError("a step for only some of the variables")
    if init not in _METRICS:
        raise UnsupportedError(f"init={init!r}")
    recorded = [model[name].name for name in var_names or ()]

    rng = as_generator(random_seed, "random_seed")
    chains = as_count("chains", 4 if chains is None else chains)
    initvals = start if initvals is None else initvals
    each = initvals if isinstance(initvals, Sequence) else [initvals]
    if isinstance(initvals, Sequence) and len(initvals) != chains:
        raise ValueError(f"initvals has {len(initvals)} entries, and there are {chains} chains")
    target = model._target(each[0])
    centres = [target._centre, *(target._bounds.to_free_scale(model._start(x)) for x in each[1:])]
    tries = 0 if init.startswith("adapt") else 1 + as_count("retries", jitter_max_retries, 0)
    smooth = isinstance(chosen, NUTS)
    points = [
        _jittered(target, centres[k % len(centres)], rng, tries, smooth) for k in range(chains)
    ]
    shared: dict[str, Any] = {"draws": draws, "chains": chains, "n_jobs": cores, "rng": rng}
    shared["progress"] = None if progressbar else False
    if smooth:
        trace = run_nuts(
            target, points, warmup=tune, metric=_METRICS[init], **chosen.settings, **shared
        )
    else:  # each draw, and so each of `tune`, is several steps
        thin = 4 * target._free_ndim
        warmup = None if tune is None else thin * as_count("tune", tune, 0)
        trace = metropolis(target, points, warmup=warmup, thin=thin, **shared)

    derived = [x for x in model.deterministics if not recorded or x.name in recorded]
    named = _named([*model.free_RVs, *derived], target, trace.draws)
    groups = {
        "posterior": {name: named[name] for name in named if not recorded or name in recorded},
        "sample_stats": trace.stats,
        "observed_data": observed_data(model),
    }
    result = Result(model, groups, trace)
    result._whole_posterior = named
    return result


def find_MAP(
    start: Mapping[Any, Any] | None = None,
    *,
    progressbar: bool = True,
    model: Model | None = None,
    **options: Any,
) -> dict[str, Array]:
    """Return each free variable and deterministic at the mode of the posterior."""
    refuse("find_MAP", options)
    model = current_model(model, "find_MAP")
    derived = {node.name for node in model.deterministics}
    start = {key: value for key, value in (start or {}).items() if key not in derived}
    target = model._target(start, jacobian=False)
    centre, rng = target._centre, np.random.default_rng(0)
    initial = _jittered(target, centre, rng, 0, False)
    if not is_usable(target._free_evaluator(), centre, True):  # a kink, say
        initial = _jittered(target, centre, rng, 10, True)
    mode = find_map(target, initial, rng=0).x
    return _named([*model.free_RVs, *model.deterministics], target, mode)
