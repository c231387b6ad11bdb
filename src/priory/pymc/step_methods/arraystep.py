"""The bases of steps that users write. They can be subclassed, but `sample` cannot run them."""

from typing import Any

from priory.pymc.step_methods.compound import BlockedStep, Competence

__all__ = ["ArrayStep", "ArrayStepShared", "BlockedStep", "Competence"]


class ArrayStep(BlockedStep):
    """A step that is written in Python, on a flat array.

    A subclass can be defined and made, but `sample` refuses to run it.

    Parameters
    ----------
    vars : variable or list of variables
    *args, **options
        They are not read.
    """

    def __init__(self, vars: Any, *args: Any, **options: Any) -> None:
        super().__init__(vars)


class ArrayStepShared(ArrayStep):
    """A step that is written in Python, and reads other variables from shared ones.

    A subclass can be defined and made, but `sample` refuses to run it.

    Parameters
    ----------
    vars : variable or list of variables
    *args, **options
        They are not read.
    """
