"""The name under which a pickled trace of the first release refers to the NUTS loop."""

from typing import Any

from priory._core.dispatch import kernel


def glide(*arguments: Any) -> None:
    kernel("nuts").nuts_transitions(*arguments)
