"""PyMC's call for sequential Monte Carlo."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

from priory._base.validation import as_count
from priory._graph.errors import UnsupportedError, refuse
from priory._inference import smc
from priory.pymc._assignment import check_atoms
from priory.pymc._minibatch import refuse_minibatches
from priory.pymc._model import Model, current_model
from priory.pymc._posterior import checked_request
from priory.pymc._result import Result
from priory.pymc._sampling import generator_for
from priory.pymc.exceptions import SamplingError
from priory.pymc.smc._problem import ModelProblem
from priory.pymc.smc._results import result_of_smc
from priory.pymc.smc.kernels import IMH, MH

__all__ = ["sample_smc"]

_USUAL_CHAINS = 2  # the fewest independent runs that can be checked against each other
_WITHOUT_EFFECT = (
    *("threshold", "correlation_threshold", "blas_cores", "progressbar_theme", "backend"),
    *("compile_kwargs", "mp_ctx"),
)


def sample_smc(
    draws: int = 2000,
    kernel: Any = IMH,
    *,
    start: Any = None,
    model: Model | None = None,
    random_seed: Any = None,
    chains: int | None = None,
    cores: int | None = None,
    compute_convergence_checks: bool = True,
    return_inferencedata: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
    progressbar: bool = True,
    particles: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Result:
    """Draw from the model's posterior by tempering from its prior, and find the evidence.

    This is sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006). It gives separate modes
    their right weights. The priors must be proper.

    Parameters
    ----------
    draws : int
        How many to keep from each chain.
    kernel : {IMH, MH}
        Either gives the moves of `priory.smc`, which include both.
    start : dict or list of dict, optional
        First particles in the place of the prior's draws: ``(count, *shape)`` for each name.
    model : Model, optional
    random_seed : int, list of int, Generator or RandomState, optional
    chains : int, optional
        Independent runs; by default two.
    cores : int, optional
        Threads; by default every core. The draws do not depend on it.
    compute_convergence_checks, return_inferencedata, idata_kwargs, progressbar
        As for `sample`.
    particles, executor : optional
        As for `priory.smc`. By default there are at least as many particles as `draws`.
    **options
        PyMC's other keywords, which tune its own kernels and back ends, and have no effect.

    Returns
    -------
    Result
        Its ``sample_stats`` have a column for each stage, and the last holds each chain's
        ``log_marginal_likelihood`` and ``log_marginal_likelihood_error``.

    Examples
    --------
    >>> import numpy as np
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Binomial("heads", 10, pm.Uniform("p"), observed=7)
    ...     result = pm.sample_smc(random_seed=0)
    >>> print(np.exp(result.trace.log_evidence).round(2))
    0.09
    """
    model = current_model(model, "sample_smc")
    refuse_minibatches(model, "pm.sample_smc")
    refuse("sample_smc", [key for key in options if key not in _WITHOUT_EFFECT])
    if kernel not in (IMH, MH):
        raise UnsupportedError(f"kernel={kernel!r}", "leave it out")
    if not model.free_RVs:
        raise SamplingError("the model has no free variable, so there is nothing to sample")
    for variable in model.free_RVs:
        check_atoms(variable)
    draws = as_count("draws", draws)
    if chains is None:
        chains = _USUAL_CHAINS
    request = checked_request(model, chains, draws, None, return_inferencedata, idata_kwargs)
    problem = ModelProblem(model, start)
    if particles is None:
        particles = max(draws, smc.usual_particles(problem.free_ndim))
    sampler = smc.tempering_for(problem.free_ndim, particles)
    rng = generator_for(random_seed)
    progress = None if progressbar else False
    trace = smc.start_smc(problem, sampler, chains, draws, rng, cores, executor, progress)
    if compute_convergence_checks and trace.draws.shape[1] == draws:
        smc.report(trace)
    return result_of_smc(model, problem, trace, request)
