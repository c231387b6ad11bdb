"""Evaluates a graph for many draws, with the compiled kernel or with NumPy: whichever is sooner."""

import math
import threading
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from priory._base.types import Array
from priory._core.dispatch import kernel
from priory._graph.interpret import Interpreter
from priory._graph.lower.lowering import lower
from priory._graph.node import FLOAT, VARIABLE, Node, constant, in_order, replace, variable
from priory._graph.ops.elementwise import cast
from priory._graph.ops.linalg import MATMUL
from priory._graph.ops.movement import along, concatenate, flatten, reshape
from priory._graph.ops.scan import SCAN
from priory._graph.rewrite import for_kernel

# Costs, in the time that NumPy takes for one entry of one operation: about a nanosecond.
# They are rough, and choose only which of two ways computes the same values.
_LOWERING = 300_000  # of rewriting and lowering one node, in Python
_KERNEL_CALL = 4000  # of passing one draw to the kernel, and copying its results
_KERNEL_ENTRY = 0.3  # of one entry of one operation in the kernel, whose arrays stay in the cache
_NUMPY_CALL = 5000  # of interpreting one operation, whatever its size
_PRODUCT_ALONE = 0.5  # of an entry of a matrix of data with one draw, which waits for memory
_PRODUCT_IN_BATCH = 0.05  # the same with many draws, by BLAS


class Compiled:
    """Runs a graph as a program, a draw at a time. Any number of threads may use it at once."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self.leaves = [node for node in in_order(roots) if node.op is VARIABLE]
        x = variable(("vector of a draw",), (sum(leaf.size for leaf in self.leaves),))
        blocks = {}
        start = 0
        for leaf in self.leaves:
            block = reshape(along(x, 0, slice(start, start + leaf.size)), leaf.shape)
            blocks[leaf] = cast(block, leaf.dtype)
            start = start + leaf.size
        joined = concatenate([flatten(cast(root, FLOAT)) for root in replace(roots, blocks)])
        self.program = lower(x, for_kernel([joined, constant(0.0)]), may_share=False)
        self._local = threading.local()

    def fill(self, results: Sequence[Array], draws: Mapping[Hashable, Array]) -> None:
        """Write (count, *shape) for each root, from such an array for each variable."""
        if not hasattr(self._local, "machine"):
            self._local.machine = kernel("graph").Machine(self.program)
        machine = self._local.machine
        count = len(results[0])
        inputs = [draws[leaf.params[0]].reshape(count, leaf.size) for leaf in self.leaves]
        points = np.ascontiguousarray(np.concatenate(inputs, axis=1, dtype=float))
        is_direct = len(results) == 1 and results[0].dtype == FLOAT
        rows = results[0].reshape(count, -1)
        if not is_direct:
            rows = np.empty((count, sum(result[0].size for result in results)))
        for draw, point in enumerate(points):
            rows[draw] = machine(point)[0]
        if is_direct:
            return
        start = 0
        with np.errstate(invalid="ignore"):
            for result in results:
                size = result[0].size
                result[...] = rows[:, start : start + size].reshape(result.shape)
                start += size


def _repays_lowering(order: Sequence[Node], count: int, chunks: int) -> bool:
    entries = calls = products = 0
    for node in order:
        if not node.inputs or node.op.is_view(node):
            continue
        calls += 1
        if node.op is SCAN:
            body, _, length, _ = node.params
            calls += len(in_order(body)) * length
        if node.op is MATMUL and any(x.is_constant for x in node.inputs):
            products += node.size * node.inputs[0].shape[-1]
            entries += node.size
        else:
            entries += max(x.size for x in (node, *node.inputs)) * node.op.cost
    by_numpy = count * (entries + products * _PRODUCT_IN_BATCH)
    by_numpy += chunks * (calls * _NUMPY_CALL + products * _PRODUCT_ALONE)
    by_kernel = count * (_KERNEL_CALL + entries * _KERNEL_ENTRY + products * _PRODUCT_ALONE)
    return by_kernel + len(order) * _LOWERING < by_numpy


def batch_evaluator(roots: Sequence[Node], count: int) -> Interpreter | Compiled:
    """Return the quicker way to evaluate the roots, none of them constant, for `count` draws."""
    interpreter = Interpreter(roots)
    if not _repays_lowering(in_order(roots), count, math.ceil(count / interpreter.step)):
        return interpreter
    try:
        return Compiled(roots)
    except NotImplementedError:  # an operation has no kernel
        return interpreter
