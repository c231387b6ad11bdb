"""PyMC's call for sampling, on priory's samplers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from priory._base.types import Seed
from priory._base.validation import as_count, as_generator
from priory._graph.errors import UnsupportedError, refuse
from priory._inference.metropolis import metropolis
from priory._inference.nuts import nuts as run_nuts
from priory.pymc._model import Model, current_model
from priory.pymc._posterior import checked_request, result_of_sampling
from priory.pymc._result import Result
from priory.pymc._starts import jittered

__all__ = ["NUTS", "Metropolis", "sample"]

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
    idata_kwargs: Mapping[str, Any] | None = None,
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
        jittered(target, centres[k % len(centres)], rng, tries, smooth) for k in range(chains)
    ]
    request = checked_request(model, chains, draws, var_names, return_inferencedata, idata_kwargs)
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

    return result_of_sampling(model, target, trace, request)
