"""Random rows of data, which `pm.fit` draws afresh at each iteration."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.validation import as_count
from priory._graph.array import Expression, Operand, Source, apply, as_expression
from priory._graph.node import Node, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.record import Record, walk_records

if TYPE_CHECKING:
    from priory.pymc._model import Model


class Picks(Source):
    """Uniform numbers below 1 that choose a batch's rows, however many rows the data have."""


class Batch(Expression):
    """The rows of a table that some picks choose."""

    @property
    def table(self) -> Record:
        return self.inputs[0]

    @property
    def picks(self) -> Record:
        return self.inputs[1].inputs[0]


def _rows(picks: Node, arrays: Sequence[Node]) -> Node:
    shapes = [array.shape for array in arrays]
    if not all(shapes) or len({shape[0] for shape in shapes}) != 1:
        raise ValueError(f"the arrays of a Minibatch need one first length, and have {shapes}")
    return el.as_int(picks * float(shapes[0][0]))


def Minibatch(variable: Operand, *variables: Operand, batch_size: int) -> Any:
    """Return the same random rows of each array, which `fit` draws again at every iteration.

    Give the observed variable `total_size`, so that a batch counts as much as all of the data.
    Separate calls choose separate rows. A model's predictions use one batch for every draw.

    Parameters
    ----------
    variable, *variables : array_like or Data
        Arrays whose first axes have one length.
    batch_size : int
        The number of rows, which are drawn with replacement.

    Returns
    -------
    expression, or a list of them if there are several arrays

    Examples
    --------
    >>> import numpy as np
    >>> import priory.pymc as pm
    >>> x, y = pm.Minibatch(np.ones((1000, 3)), np.ones(1000), batch_size=50)
    >>> x.eval().shape, y.eval().shape
    ((50, 3), (50,))
    """
    if isinstance(batch_size, bool) or not isinstance(batch_size, int | np.integer):
        raise TypeError(f"batch_size must be an integer, got {batch_size!r}")
    arrays = [as_expression(array) for array in (variable, *variables)]
    for position, array in enumerate(arrays):
        if not array.node.is_constant:
            raise ValueError(f"array {position} of a Minibatch is random; only data can be batched")
    first_picks = np.random.default_rng(0).random(as_count("batch_size", batch_size))
    rows = apply(_rows, Picks(constant(first_picks)), arrays)
    batches = [Batch(take, (array, rows)) for array in arrays]
    return batches if variables else batches[0]


def picks_in(expressions: Iterable[Record]) -> list[Picks]:
    """Return what chooses the rows of each Minibatch that the expressions use."""
    return [record for record in walk_records(expressions) if isinstance(record, Picks)]


def refuse_minibatches(model: "Model", caller: str) -> None:
    """Keep a method that needs one fixed density from running on a single batch."""
    if picks_in([*model.free_RVs, *model.observed_RVs, *model.potentials]):
        raise ValueError(
            f"{caller} cannot use a model with pm.Minibatch, whose density changes with each "
            "batch; use pm.fit, or give the model all of the data"
        )
