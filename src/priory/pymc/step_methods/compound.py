"""What all steps share, and a sequence of them."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any, ClassVar

from priory._graph.errors import refuse
from priory.pymc._model import Model, current_model
from priory.pymc._signatures import CalledByValue

__all__ = ["BlockedStep", "Competence", "CompoundStep"]

# These choose how PyMC compiles, seeds or groups a step, and change nothing that is sampled.
_SHARED_OPTIONS = frozenset({"blocked", "compile_kwargs", "initial_point", "mode", "rng"})


class Competence(IntEnum, metaclass=CalledByValue):
    """How well a step suits a variable. `sample` assigns steps without asking for it.

    Parameters
    ----------
    value : int
        The number of a member, from 0 to 3, to look it up by.
    """

    INCOMPATIBLE = 0
    COMPATIBLE = 1
    PREFERRED = 2
    IDEAL = 3


class BlockedStep:
    """Asks `sample` to update some variables by one of priory's methods.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    model : Model, optional
        The model whose variables `vars` lists by default.
    **options
        `blocked`, `compile_kwargs`, `initial_point`, `mode` and `rng` have no effect, and any other
        is refused.
    """

    name: ClassVar[str] = "step"
    _tuning_options: ClassVar[frozenset[str]] = frozenset()  # accepted, and left to warm-up

    def __init__(self, vars: Any = None, *, model: Model | None = None, **options: Any) -> None:
        known = _SHARED_OPTIONS | self._tuning_options
        refuse(type(self).__name__, [key for key in options if key not in known])
        listed = list(vars) if isinstance(vars, list | tuple | set) else [vars]
        if vars is not None:
            for each in listed:
                if not isinstance(getattr(each, "name", None), str):
                    raise TypeError(
                        f"the vars of {type(self).__name__} must be a model's free variables, "
                        f"got {each!r}"
                    )
        self._model = model
        self._given = None if vars is None else listed
        self.names = None if vars is None else {variable.name for variable in listed}
        self.settings: dict[str, Any] = {}

    @property
    def vars(self) -> list[Any]:
        """The variables that were given, or else the model's free ones."""
        if self._given is not None:
            return self._given
        return list(current_model(self._model, type(self).__name__).free_RVs)

    def stop_tuning(self) -> None:
        """Do nothing: a step holds no state, and tuning ends with warm-up."""

    reset_tuning = stop_tuning


class CompoundStep:
    """Several steps as one, which `sample` takes as it does a list of them.

    Parameters
    ----------
    methods : iterable of steps
    """

    def __init__(self, methods: Iterable["BlockedStep | CompoundStep"]) -> None:
        self.methods = list(methods)

    @property
    def vars(self) -> list[Any]:
        """The variables of all of its steps."""
        return [variable for method in self.methods for variable in method.vars]


def flatten_steps(step: Any) -> list[Any]:
    """Return the single steps of a step, a compound one, a list of either, or None."""
    if isinstance(step, CompoundStep):
        return flatten_steps(step.methods)
    if isinstance(step, Iterable) and not isinstance(step, str | Mapping):
        return [single for each in step for single in flatten_steps(each)]
    return [] if step is None else [step]
