"""The bases of steps that users write. They can be subclassed, but `sample` cannot run them."""

from typing import Any

from priory.pymc.step_methods.compound import BlockedStep, Competence

__all__ = ["ArrayStep", "ArrayStepShared", "BlockedStep", "Competence"]


class ArrayStep(BlockedStep):
    """A step that is written in Python, on a flat array."""

    def __init__(self, vars: Any, *args: Any, **options: Any) -> None:
        super().__init__(vars)


class ArrayStepShared(ArrayStep):
    """A step that is written in Python, and reads other variables from shared ones."""
