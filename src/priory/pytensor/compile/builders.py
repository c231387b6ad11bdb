"""A graph as a function of other expressions."""

from collections.abc import Sequence
from typing import Any

from priory._graph.array import Expression, Operand
from priory._graph.errors import refuse
from priory.pytensor.graph.replace import clone_replace


class OpFromGraph:
    """Calling it writes the `outputs` again, on other `inputs`. Its derivative is the graph's."""

    def __init__(
        self,
        inputs: Sequence[Expression],
        outputs: Sequence[Expression],
        *,
        inline: bool = False,
        name: str | None = None,
        strict: bool = False,
        on_unused_input: str | None = None,
        **options: Any,
    ) -> None:
        refuse("OpFromGraph", [key for key, value in options.items() if value is not None])
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self.name = name

    def __call__(self, *inputs: Operand) -> Any:
        if len(inputs) != len(self.inputs):
            raise ValueError(f"this graph takes {len(self.inputs)} inputs, not {len(inputs)}")
        outputs = clone_replace(self.outputs, zip(self.inputs, inputs, strict=True))
        return outputs[0] if len(outputs) == 1 else outputs
