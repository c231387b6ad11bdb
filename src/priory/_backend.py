"""Which loops a call runs: the compiled ones or, inside `priory.reference`, their twins.

Everything else in inference is shared, so that swapping the import changes only the speed.
"""

from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from priory._base.target import Target
from priory._base.types import Floats
from priory._base.validation import as_finite
from priory._core import ascent, hessian
from priory._core.dispatch import kernel
from priory._core.samplers import metropolis
from priory._models.density import Density


def _sweep(*arguments: Any) -> None:
    from priory._core.samplers.compound import sweep

    sweep(*arguments)


def _nuts_transitions(*arguments: object) -> None:
    kernel("nuts").nuts_transitions(*arguments)


_glide = _nuts_transitions  # the name in older pickles of traces


class Backend(NamedTuple):
    """One set of loops. Their twins in `priory.reference` show the arguments of each.

    A pickled trace holds these fields by position, so a new one goes last, with a default.
    """

    density: Callable[..., Target]  # makes a target of a plain function
    ascend: Callable[..., Floats]
    gradient_differences: Callable[..., Floats]
    metropolis_steps: Callable[..., None]
    proposals: dict[str, Callable[..., Any]]  # the classes that `metropolis_steps` takes, by name
    nuts_transitions: Callable[..., None]
    is_native: bool  # whether the loops run without the GIL
    sweep: Callable[..., None] = _sweep  # of the compound sampler


def proposals_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """Return a module's classes of Metropolis-Hastings proposal, by name."""
    names = ("FixedWidth", "Custom", "Correlated", "Exploring", "Independent", "PopulationMoves")
    return {name: getattr(module, name) for name in names}


COMPILED = Backend(
    density=Density,
    ascend=ascent.ascend,
    gradient_differences=hessian.gradient_differences,
    metropolis_steps=metropolis.metropolis_steps,
    proposals=proposals_in(metropolis),
    nuts_transitions=_nuts_transitions,
    is_native=True,
)
backend: ContextVar[Backend] = ContextVar("backend", default=COMPILED)

_DENSITY_OPTIONS = ("gradient", "names", "bounds", "args", "record")


def as_target(target: object, initial: ArrayLike | None, options: dict[str, Any]) -> Target:
    """Return a continuous target as it is, or make one of a function and `Density`'s options."""
    if discrete := getattr(target, "_discrete_names", ()):
        raise TypeError(
            f"this method needs continuous parameters, and {discrete[0]!r} is discrete; use "
            "priory.pymc.sample, or sum it out of the model"
        )
    return as_any_target(target, initial, options)


def as_any_target(target: object, initial: ArrayLike | None, options: dict[str, Any]) -> Target:
    """As `as_target`, for a caller that can also take discrete parameters."""
    unknown = [name for name in options if name not in _DENSITY_OPTIONS]
    if unknown:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if isinstance(target, Target):
        if options:
            name = next(iter(options))
            raise TypeError(f"{name}= goes with a plain function; this target has its own")
        target._confirm()
        return target
    if not callable(target):
        raise TypeError(f"target must be a Target or a function, got {type(target).__name__}")
    if initial is None:
        raise TypeError("a plain function needs initial=, or wrap it as Density(function, ndim)")
    shape = as_finite("initial", initial).shape
    return backend.get().density(target, shape[-1] if shape else 1, **options)
