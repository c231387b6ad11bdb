"""Makes the result of sequential Monte Carlo, with statistics for each stage."""

import time
from typing import TYPE_CHECKING

import numpy as np

from priory._base.types import Array
from priory._inference.smc import SmcTrace
from priory.pymc._posterior import Request, result_of_points
from priory.pymc._result import Result
from priory.pymc.smc._problem import ModelProblem

if TYPE_CHECKING:
    from priory.pymc._model import Model

_STATS = ("beta", "accept_rate", "log_marginal_likelihood", "log_marginal_likelihood_error")
_BETA, _ACCEPTANCE = 0, 3  # columns of a chain's table of stages


def _stage_stats(trace: SmcTrace) -> dict[str, Array]:
    """Return (chains, stages) for each of PyMC's statistics. A shorter run starts with NaN."""
    # A chain's stages until beta first reaches 1. The later ones only give draws.
    tables = []
    for state in trace._states:
        n_tempered = np.count_nonzero(state["stages"][:, _BETA] < 1)
        tables.append(state["stages"][: n_tempered + 1])
    longest = max(map(len, tables))
    stats = {name: np.full((len(tables), longest), np.nan) for name in _STATS}
    for chain, (log_evidence, error) in enumerate(trace._evidences()):
        stages = tables[chain]
        if not len(stages):  # it was interrupted before its first
            continue
        stats["beta"][chain, -len(stages) :] = stages[:, _BETA]
        stats["accept_rate"][chain, -len(stages) :] = stages[:, _ACCEPTANCE]
        stats["log_marginal_likelihood"][chain, -1] = log_evidence
        stats["log_marginal_likelihood_error"][chain, -1] = error
    return stats


def result_of_smc(
    model: "Model", problem: ModelProblem, trace: SmcTrace, request: Request
) -> Result:
    attrs = {"sampling_time": time.perf_counter() - request.started}
    stats = _stage_stats(trace)
    result = result_of_points(model, problem.prior, trace.draws, stats, request, attrs)
    result.trace = trace
    return result
