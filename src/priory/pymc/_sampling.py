"""PyMC's calls for sampling and for the mode, on priory's samplers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_generator
from priory._inference.metropolis import metropolis
from priory._inference.nuts import nuts as run_nuts
from priory._inference.optimize import find_map
from priory._inference.starts import fault_at
from priory._models import graph
from priory._models.program import GraphTarget
from priory.pymc._expression import UnsupportedError, lower, refuse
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


def _jittered(target: GraphTarget, rng: np.random.Generator, tries: int, smooth: bool) -> Floats:
    """Return a start near the initial point, or else that point itself."""
    evaluator = target._free_evaluator()
    for left in range(tries, -1, -1):
        free = target._start(rng) if left else target._centre
        if (fault := fault_at(target, evaluator, free, smooth)) is None:
            return target._bounds.to_user_scale(free)
    raise ValueError(f"{fault} at the model's initial point; set initval, or check the model")


def _named(model: Model, target: GraphTarget, points: Floats) -> dict[str, Floats]:
    """Return every free variable and deterministic, from points on the last axis."""
    flat = points.reshape(-1, target.ndim)
    unknowns = {name: target._layout.select(flat, name) for name in target._layout.shapes}
    nodes = [*model.free_RVs, *model.deterministics]
    values = graph.evaluate(lower(nodes), unknowns, len(flat))
    return {
        str(node.name): value.reshape(points.shape[:-1] + value.shape[1:])
        for node, value in zip(nodes, values, strict=True)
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
    targets = [model._target(values) for values in each]
    tries = 0 if init.startswith("adapt") else 1 + as_count("retries", jitter_max_retries, 0)
    smooth, target = isinstance(chosen, NUTS), targets[0]
    points = [_jittered(targets[k % len(targets)], rng, tries, smooth) for k in range(chains)]
    shared: dict[str, Any] = {"draws": draws, "chains": chains, "n_jobs": cores, "rng": rng}
    shared["progress"] = None if progressbar else False
    if smooth:
        trace = run_nuts(
            target, points, warmup=tune, metric=_METRICS[init], **chosen.settings, **shared
        )
    else:  # each draw, and so each of `tune`, is several steps
        thin = 4 * target.ndim
        warmup = None if tune is None else thin * as_count("tune", tune, 0)
        trace = metropolis(target, points, warmup=warmup, thin=thin, **shared)

    named = _named(model, target, trace.draws)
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
) -> dict[str, Floats]:
    """Return each free variable and deterministic at the mode of the posterior."""
    refuse("find_MAP", options)
    model = current_model(model, "find_MAP")
    derived = {node.name for node in model.deterministics}
    start = {key: value for key, value in (start or {}).items() if key not in derived}
    target = model._target(start, jacobian=False)
    initial = _jittered(target, np.random.default_rng(0), 0, False)
    if fault_at(target, target._free_evaluator(), target._centre, True):  # a kink, say
        initial = _jittered(target, np.random.default_rng(0), 10, True)
    return _named(model, target, find_map(target, initial, rng=0).x)
