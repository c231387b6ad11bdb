"""The same calls as `priory`, with every hot loop in plain Python and NumPy.

It is the explanation of the compiled code and its check: ``from priory import reference as priory``
changes only the speed. Both draw their random numbers in the same order.
"""

import functools as _functools
import typing as _typing

from priory import datasets
from priory._backend import Backend as _Backend
from priory._backend import backend as _backend
from priory._backend import proposals_in as _proposals_in
from priory._inference import choice as _choice
from priory._inference import differences as _differences
from priory._inference import laplace as _laplace
from priory._inference import metropolis as _metropolis_sampler
from priory._inference import nuts as _nuts_sampler
from priory._inference import optimize as _optimize
from priory._inference import sampling as _sampling
from priory._inference import smc as _smc
from priory.reference import _ascent, _metropolis, _nuts, _sweep
from priory.reference._network import Network
from priory.reference._targets import Density, NormalPosterior

__all__ = [
    "Density",
    "Network",
    "NormalPosterior",
    "check_gradient",
    "datasets",
    "find_map",
    "gradient_ascent",
    "hessian",
    "laplace",
    "metropolis",
    "nuts",
    "resume",
    "sample",
    "smc",
]

_LOOPS = _Backend(
    density=Density,
    ascend=_ascent.ascend,
    gradient_differences=_ascent.gradient_differences,
    metropolis_steps=_metropolis.metropolis_steps,
    proposals=_proposals_in(_metropolis),
    nuts_transitions=_nuts.nuts_transitions,
    is_native=False,
    sweep=_sweep.sweep,
)
_Call = _typing.TypeVar("_Call", bound=_typing.Callable[..., _typing.Any])


def _in_python(function: _Call) -> _Call:
    @_functools.wraps(function)
    def call(*args: _typing.Any, **options: _typing.Any) -> _typing.Any:
        token = _backend.set(_LOOPS)
        try:
            return function(*args, **options)
        finally:
            _backend.reset(token)

    call.__module__ = __name__
    return _typing.cast(_Call, call)


check_gradient = _in_python(_differences.check_gradient)
hessian = _in_python(_differences.hessian)
gradient_ascent = _in_python(_optimize.gradient_ascent)
find_map = _in_python(_optimize.find_map)
laplace = _in_python(_laplace.laplace)
metropolis = _in_python(_metropolis_sampler.metropolis)
nuts = _in_python(_nuts_sampler.nuts)
resume = _in_python(_sampling.resume)
sample = _in_python(_choice.sample)
smc = _in_python(_smc.smc)
