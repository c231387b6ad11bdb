"""Runs expressions forward, drawing each random variable whose draws are not given."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from priory._base.limits import check_memory
from priory._base.threads import mapper, spans, usable_cores
from priory._base.types import Array
from priory._base.validation import private_generators
from priory._distributions.base import Distribution
from priory._graph.array import Expression
from priory._graph.interpret import interpret_draws
from priory._graph.node import (
    FLOAT,
    INT,
    VARIABLE,
    Node,
    Shape,
    in_order,
    placeholder,
    replace,
    variable,
)
from priory._graph.numpy_rules import aggregates
from priory._graph.record import Record, replay, walk_records
from priory._graph.rewrite import simplify
from priory._graph.stages import Stages

# Entries of parameters and draws that are held at once by a thread. Fewer would leave Python's
# overhead showing. Larger data raise it to their own size, since each chunk reads all of them.
_CHUNK = 2**20
_COPIES = 4  # of a chunk, at most, that a distribution makes while it draws
_HUGE = 1e150  # its square is finite too


class Drawable(Expression):
    """What a simulation needs of a random variable. `RandomVariable` provides it."""

    is_random = True
    is_discrete = False
    observed: Expression | None = None
    label: str  # how a message names it
    distribution: Distribution
    checks: list[Expression]  # true where the parameters are in range
    event_ndim: int

    @property
    def draw_key(self) -> Hashable:
        """What its draws are kept under in a simulation."""
        raise NotImplementedError

    def _shape_today(self, nodes: Mapping[Record, Node]) -> Shape:
        """Return the shape of one draw, given the nodes of all that it depends on."""
        raise NotImplementedError

    def simulated(self, expression: Expression) -> Array:
        """Return one draw of an expression that depends on this variable.

        It serves `eval`, and takes no seed. `pm.draw` takes one.

        Parameters
        ----------
        expression : tensor

        Returns
        -------
        ndarray
            Of the expression's shape.
        """
        (draws,) = simulate([expression], {}, 1, np.random.default_rng())
        return draws[0, ...]


def _is_at_edge(rv: Drawable, nodes: Mapping[Record, Node], values: Sequence[Array]) -> bool:
    """Whether the parameters are out of range only in having been rounded to 0 or infinity.

    Draws from a vague prior such as Gamma(0.001, 0.001) do that, and the limit can be simulated.
    """
    leaves: dict[Node, Node] = {}
    nudged: dict[Hashable, Array] = {}
    for parameter, value in zip(rv.distribution.parameters, values, strict=False):
        if not (node := nodes[parameter]).is_constant and node.dtype == FLOAT:
            leaves[node] = leaf = placeholder(node.shape)
            finite = np.clip(value, -_HUGE, _HUGE)
            nudged[leaf.params[0]] = np.where(value == 0, 1 / _HUGE, finite)
    checks = replace([nodes[check] for check in rv.checks], leaves)
    if any(node.op is VARIABLE and node.params[0] not in nudged for node in in_order(checks)):
        return False
    return all(holds.all() for holds in interpret_draws(checks, nudged, max(map(len, values))))


def _draw(
    rv: Drawable,
    nodes: Mapping[Record, Node],
    rng: np.random.Generator,
    count: int,
    values: list[Array],
) -> Array:
    """Return `count` draws, from those of the parameters and then of their checks."""
    split = len(rv.distribution.parameters)
    shape = (count, *nodes[rv].shape)
    if type(rv.distribution).random is Distribution.random:
        raise ValueError(f"{rv.label} is improper, so nothing can be drawn from it")
    try:
        if not (all(holds.all() for holds in values[split:]) or _is_at_edge(rv, nodes, values)):
            raise ValueError(
                "a scale or shape is not positive in some draws, or another parameter is out of "
                "its range"
            )
        return rv.distribution.draw(rng, shape[: len(shape) - rv.event_ndim], values[:split])
    except ValueError as error:
        raise ValueError(f"{rv.label} cannot be simulated: {error}") from None


class Simulation:
    """Expressions as a graph for today's data, whose leaves are draws.

    Parameters
    ----------
    wanted : sequence of Record
    fixed : collection of str
        The names of Deterministics whose draws will be given, and so are not computed.
    at_data : bool
        Whether observed variables have their observations as values, and are not drawn.
    """

    def __init__(
        self, wanted: Sequence[Record], fixed: Collection[Hashable] = (), at_data: bool = False
    ) -> None:
        self.wanted = wanted
        self.fixed = fixed
        self.at_data = at_data
        self.order = walk_records(wanted, stop=self._is_data)
        checks = [check for rv in self.order if self._is_drawable(rv) for check in _checks(rv)]
        self.nodes = replay(walk_records([*wanted, *checks], stop=self._is_data), self._leaf)

    def _is_data(self, record: Record) -> bool:
        return self.at_data and isinstance(record, Drawable) and record.observed is not None

    def _is_drawable(self, record: Record) -> bool:
        return isinstance(record, Drawable) and not self._is_data(record)

    def _leaf(self, record: Record, nodes: Mapping[Record, Node]) -> Node | None:
        if self._is_data(record):
            return record.node
        if isinstance(record, Drawable):
            dtype = INT if record.is_discrete else FLOAT
            return variable(record.draw_key, record._shape_today(nodes), dtype)
        if record.name is not None and record.name in self.fixed:
            computed = record.run(nodes.__getitem__)
            return variable(record.name, computed.shape, computed.dtype)
        return None

    def needed(self, known: Collection[Hashable]) -> list[Record]:
        """Return the records that are used when some draws are known, each after its inputs."""
        return walk_records(self.wanted, lambda x: self._is_data(x) or _key(x) in known)

    def _checked(self, record: Record, draws: Array) -> Array:
        node = self.nodes[record]
        label = repr(record.name)
        if draws.shape[1:] != node.shape:
            raise ValueError(f"{label} is {node.shape} here, {draws.shape[1:]} in the trace")
        if node.dtype == INT and draws.dtype.kind == "f" and (draws != np.round(draws)).any():
            raise ValueError(f"{label} is discrete, and the trace has draws that are not whole")
        return draws

    def run(
        self,
        known: Mapping[Hashable, Array],
        count: int,
        rng: np.random.Generator,
        exact_tails: bool = False,
    ) -> list[Array]:
        """Return (count, *shape) for each expression; see `simulate`."""
        needed = self.needed(known)
        given = {_key(x): self._checked(x, known[_key(x)]) for x in needed if _key(x) in known}
        variables = [x for x in needed if isinstance(x, Drawable) and not self._is_data(x)]
        drawn = [rv for rv in variables if rv.draw_key not in known]
        roots = [self.nodes[x] for x in self.wanted]
        n_bytes = count * sum(root.size * root.dtype.itemsize for root in roots)
        what = ", ".join(repr(x.name) for x in self.wanted[:3] if x.name) or "an expression"
        check_memory(n_bytes, f"{count:,} draws of {what}", "use fewer draws or variables")

        inputs = [
            [self.nodes[x] for x in rv.distribution.parameters]
            + [aggregates.all(self.nodes[x]) for x in rv.checks]
            for rv in drawn
        ]
        stages = Stages([*inputs, simplify(roots) if exact_tails else roots], count)
        size = stages.size + sum(self.nodes[rv].size for rv in drawn)
        room = max(_CHUNK, size, *(x.size for x in self.nodes.values() if x.is_constant))
        chunks = spans(count, room // max(1, size))
        n_threads = min(len(chunks), usable_cores())
        workspace = FLOAT.itemsize * _COPIES * n_threads * room
        check_memory(n_bytes + workspace, f"{count:,} draws of {what}", "use fewer")
        results = [np.empty((count, *root.shape), root.dtype) for root in roots]
        # A generator for each chunk makes the draws the same for any number of threads.
        generators = [rng] * len(chunks)
        if drawn and len(chunks) > 1:
            generators = private_generators(rng, len(chunks))

        def fill(index: int) -> None:
            start, stop = chunks[index]
            draws = {key: values[start:stop] for key, values in given.items()}
            values = stages.run(draws, stop - start, [x[start:stop] for x in results])
            for rv in drawn:
                new = _draw(rv, self.nodes, generators[index], stop - start, next(values))
                draws[rv.draw_key] = new
            next(values)

        with mapper(n_threads, uses_blas=len(chunks) > 1) as each:
            list(each(fill, range(len(chunks))))
        return results


def _key(record: Record) -> Hashable:
    return record.draw_key if isinstance(record, Drawable) else record.name


def _checks(record: Record) -> Sequence[Record]:
    return record.checks if isinstance(record, Drawable) else ()


def _of_deterministics(wanted: Sequence[Record], known: Mapping[Hashable, Array]) -> set[Hashable]:
    if not known:
        return set()
    named = (x for x in walk_records(wanted) if x.name is not None)
    return {x.name for x in named if x.name in known and not isinstance(x, Drawable)}


def simulate(
    wanted: Sequence[Record], known: Mapping[Hashable, Array], count: int, rng: np.random.Generator
) -> list[Array]:
    """Return (count, *shape) for each expression.

    `known` has such an array for some variables, by name. The others are drawn.
    """
    return Simulation(wanted, _of_deterministics(wanted, known)).run(known, count, rng)


def evaluate(
    wanted: Sequence[Record],
    known: Mapping[Hashable, Array],
    count: int,
    rng: np.random.Generator | None = None,
    exact_tails: bool = False,
) -> list[Array]:
    """As `simulate`, but an observed variable has its observations as its value."""
    simulation = Simulation(wanted, _of_deterministics(wanted, known), at_data=True)
    return simulation.run(known, count, np.random.default_rng(rng), exact_tails)
