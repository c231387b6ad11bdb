"""A graph as a function of other expressions."""

from collections.abc import Sequence
from typing import Any

from priory._graph.array import Expression, Operand
from priory._graph.errors import refuse
from priory.pytensor.graph.replace import clone_replace


class OpFromGraph:
    """A graph as a function of other expressions.

    Calling it, with a tensor for each input, writes the `outputs` again in terms of those. It
    returns a list, or a single output alone. Its derivative is that of the graph.

    Parameters
    ----------
    inputs : list of TensorVariable
        What the arguments of a call replace.
    outputs : list of TensorVariable
        Expressions of the inputs.
    inline : bool, default False
        Accepted and ignored, since the graph is always written out.
    name : str, optional
        Kept as an attribute.
    strict, on_unused_input : optional
        Accepted and ignored.
    **options
        Refused unless they are None. So a gradient cannot be overridden.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.scalar("x")
    >>> cube = pytensor.OpFromGraph([x], [x**3])
    >>> cube(2.0).eval()
    array(8.)
    """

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
