"""From the graph of a log density to evaluators of it."""

import math

from priory._base.target import Evaluator
from priory._core.dispatch import kernel
from priory._graph.gradient import gradient
from priory._graph.lanes import Batches, is_mostly_scalars
from priory._graph.lower.lowering import lower
from priory._graph.node import FLOAT, Node, constant
from priory._graph.ops.elementwise import cast, equal, where
from priory._graph.rewrite import for_kernel, rewrite_density, simplify


class Density:
    """The programs for a log density and its gradient. They hold the data, and pickle.

    Parameters
    ----------
    value : Node
        The log density, a scalar.
    x : Node
        The variable that it is a function of, a vector.
    point, log_jacobian : Node, optional
        What `x` stands for on the user's scale, and the log Jacobian that `value` includes.
    rewrites : bool
        Whether to rewrite the graph. Only tests of the rewrites turn this off.
    as_written : bool
        For a recorded function: what overflows or underflows in NumPy does so here too, and +inf
        becomes NaN, so that it is reported.
    """

    def __init__(
        self,
        value: Node,
        x: Node,
        point: Node | None = None,
        log_jacobian: Node | None = None,
        rewrites: bool = True,
        as_written: bool = False,
    ) -> None:
        inside = cast(value, FLOAT)
        is_inside = constant(True)
        if rewrites:
            inside, is_inside = rewrite_density(inside, as_written=as_written)
        reported = where(equal(inside, math.inf), math.nan, inside) if as_written else inside
        roots = [where(is_inside, reported, -math.inf), *gradient(inside, [x])]
        self.density = lower(x, for_kernel(roots, rewrites))
        self.transform = None
        mapped = []
        if point is not None or log_jacobian is not None:
            mapped = simplify([log_jacobian or constant(0.0), point or x])
            self.transform = lower(x, for_kernel(mapped), may_share=False)
        self.batches = Batches(x, roots[0], mapped) if is_mostly_scalars(x, roots[0]) else None

    def evaluator(self) -> Evaluator:
        """Return a new evaluator, with a workspace of its own."""
        build_batches = None if self.batches is None else self.batches.programs
        programs = self.density, self.transform, build_batches
        evaluator: Evaluator = kernel("graph").GraphEvaluator(*programs)
        return evaluator
