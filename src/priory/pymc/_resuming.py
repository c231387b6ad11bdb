"""Goes on from where the chains of a model's result stopped."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from priory._base.validation import as_count
from priory._inference.sampling import resume
from priory._inference.smc import SmcTrace, resume_smc
from priory.pymc._posterior import Request, check_size, result_of_sampling
from priory.pymc._result import Result
from priory.pymc.smc._problem import ModelProblem
from priory.pymc.smc._results import result_of_smc

if TYPE_CHECKING:
    from priory.pymc._model import Model


def resumed(model: "Model", result: Result, draws: int, options: Mapping[str, Any]) -> Result:
    """Return a result with `draws` more in each chain, and the groups that were first asked for."""
    trace = result.trace
    assert trace is not None
    request = (result._request or Request())._replace(started=time.perf_counter())
    chains, earlier = trace.draws.shape[:2]
    check_size(model, request, chains, earlier + as_count("draws", draws))
    if isinstance(trace, SmcTrace):
        problem = ModelProblem(model)
        return result_of_smc(model, problem, resume_smc(trace, problem, draws, **options), request)
    target = model._target()
    return result_of_sampling(model, target, resume(trace, target, draws, **options), request)
