"""Operations on single entries, whose inputs broadcast as in NumPy.

Each has a line for its derivative by each input: a function of the result's adjoint `g`, the result
`y` and the inputs. These multiply by `times`, for which zero times anything is zero, so that a
branch that is not taken, or a row that does not depend on the unknowns, cannot spoil a gradient.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from priory._base.types import Array
from priory._graph.node import (
    BOOL,
    FLOAT,
    INT,
    OPERATIONS,
    Axis,
    DType,
    Node,
    Operation,
    Sample,
    Shape,
    as_node,
)
from priory._graph.ops import twins
from priory._graph.ops.movement import (
    broadcast,
    broadcast_shapes,
    lined_up,
    matching_axis,
    unbroadcast,
)

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

Rule: TypeAlias = Callable[..., Node] | None
SLOW = 12  # the cost of a special function, a root or a division, in additions

# What each ufunc of NumPy or scipy.special does to nodes, by its name, so that SciPy need not be
# imported. An operation enters itself here, and so does a function under `arithmetic.ufunc`.
UFUNCS: dict[str, Callable[..., Node]] = {}


def _widest(*dtypes: DType) -> DType:
    if FLOAT in dtypes:
        return FLOAT
    return INT if INT in dtypes else BOOL


def _arithmetic(*dtypes: DType) -> DType:
    """Booleans count as 0 and 1 here. NumPy's own reading of them is the array's business."""
    return FLOAT if FLOAT in dtypes else INT


class Elementwise(Operation):
    """An operation on single entries. Making one is all that it takes to register it.

    Parameters
    ----------
    name : str
        In capitals, it names its kernel in _core/graph/maps.pxi, unless there is an `expansion`.
    *rules : callable or None
        For each input, ``rule(g, y, *inputs)`` gives its adjoint. None stands for zero.
    twin : callable, optional
        The same function of NumPy arrays; by default, NumPy's function of this name.
    ufunc : str, optional
        The name of the ufunc of NumPy or scipy.special that it stands for, on expressions and in
        recorded functions. It is needed only with a `twin`.
    dtype : dtype or callable
        That of the result, or a function that gives it from those of the inputs.
    expansion : callable, optional
        The result in terms of other operations, which replace it once gradients have been taken.
    cost : int
        The work for one entry, in additions.
    domain : (float, float)
        The interval from which the tests draw its inputs.
    """

    def __init__(
        self,
        name: str,
        *rules: Rule,
        twin: Callable[..., Any] | None = None,
        ufunc: str | None = None,
        dtype: DType | Callable[..., DType] = FLOAT,
        expansion: Callable[..., Node] | None = None,
        cost: int = SLOW,
        domain: tuple[float, float] = (-2, 2),
    ) -> None:
        super().__init__(name)
        self.rules = rules
        self.function = twin or getattr(np, name)
        self.dtype = dtype
        self.expansion = expansion
        self.cost = cost
        if twin is None and isinstance(self.function, np.ufunc):
            ufunc = name
        if ufunc is not None:
            UFUNCS.setdefault(ufunc, self)  # a rule that follows NumPy more closely has precedence
        # The tests' shapes: broadcast along each axis, rows that do not fill vectors, and scalars.
        layouts = [(3, 11), (11,), (3, 1)], [(), (19,), ()], [(), (), ()]
        self.samples = [Sample(self, tuple(shapes[: len(rules)]), domain) for shapes in layouts]

    def __call__(self, *inputs: Any) -> Node:
        return self.make(tuple(map(as_node, inputs)))

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        """Work on what was broadcast, and broadcast the result."""
        cores = tuple(map(unbroadcast, inputs))
        if cores == inputs:
            return super().make(inputs)
        return broadcast(super().make(cores), self.infer(inputs)[0])

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        if len(inputs) != len(self.rules):
            raise TypeError(f"{self.name} takes {len(self.rules)} arrays, not {len(inputs)}")
        shape = broadcast_shapes(*[x.shape for x in inputs])
        if isinstance(self.dtype, np.dtype):
            return shape, self.dtype
        return shape, self.dtype(*[x.dtype for x in inputs])

    def twin(self, node: Node, *arrays: Array) -> Any:
        return self.function(*(x.astype(_widest(x.dtype, node.dtype), copy=False) for x in arrays))

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        return [
            rule(adjoint, node, *node.inputs) if rule and is_wanted else None
            for rule, is_wanted in zip(self.rules, wanted, strict=True)
        ]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return self(*lined_up(inputs, is_batched, node.ndim))

    def axes(self, node: Node) -> list[Axis]:
        return [
            Axis(length, axis, tuple(matching_axis(x.shape, node.shape, axis) for x in node.inputs))
            for axis, length in enumerate(node.shape)
        ]

    def expand(self, node: Node) -> Node:
        return node if self.expansion is None else self.expansion(*node.inputs)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        code.map(self.name, out, *inputs)


def _cheap(name: str, *rules: Rule, **options: Any) -> Elementwise:
    options.setdefault("dtype", _arithmetic)
    return Elementwise(name, *rules, cost=1, **options)


def _smooth(name: str, slope: Callable[[Node, Node], Node], **options: Any) -> Elementwise:
    """A function of one real number, whose derivative is `slope(y, x)`."""
    return Elementwise(name, lambda g, y, x: times(g, slope(y, x)), **options)


def _test(name: str, **options: Any) -> Elementwise:
    return _cheap(name, None, None, dtype=BOOL, **options)


def _same(g: Node, *_: Node) -> Node:
    return g


def _negated(g: Node, *_: Node) -> Node:
    return -g


def _by_second(g: Node, y: Node, a: Node, b: Node, *_: Node) -> Node:
    return times(g, b)


def _by_first(g: Node, y: Node, a: Node, *_: Node) -> Node:
    return times(g, a)


# Arithmetic

add: Elementwise = _cheap("add", _same, _same)
subtract: Elementwise = _cheap("subtract", _same, _negated)
negative: Elementwise = _cheap("negative", _negated)
multiply: Elementwise = _cheap("multiply", _by_second, _by_first)
times: Elementwise = _cheap("times", _by_second, _by_first, twin=twins.times)
square: Elementwise = _cheap("square", lambda g, y, x: times(g * 2.0, x))
absolute: Elementwise = _cheap("absolute", lambda g, y, x: times(g, sign(x)))
reciprocal: Elementwise = Elementwise(
    "reciprocal", lambda g, y, x: -times(times(g, y), y), domain=(0.3, 3)
)
divide: Elementwise = Elementwise(
    "divide",
    lambda g, y, a, b: times(g, reciprocal(b)),
    lambda g, y, a, b: -times(times(g, reciprocal(b)), y),
    domain=(0.3, 3),
)
power: Elementwise = Elementwise(
    "power",
    lambda g, y, a, b: times(g, times(b, power(a, b - 1.0))),
    lambda g, y, a, b: times(g, times(y, log(a))),
    domain=(0.3, 3),
)
remainder: Elementwise = Elementwise(
    "remainder",
    _same,
    lambda g, y, a, b: -times(g, rint((a - y) / b)),
    dtype=_arithmetic,
    domain=(1, 9),
)

# Choices. At a tie the first input takes the whole derivative.

where: Elementwise = _cheap(
    "where",
    None,
    lambda g, y, test, a, b: where(test, g, 0.0),
    lambda g, y, test, a, b: where(test, 0.0, g),
    dtype=lambda test, a, b: _widest(a, b),
)
maximum: Elementwise = _cheap(
    "maximum",
    lambda g, y, a, b: where(less(a, b), 0.0, g),
    lambda g, y, a, b: where(less(a, b), g, 0.0),
    dtype=_widest,
)
minimum: Elementwise = _cheap(
    "minimum",
    lambda g, y, a, b: where(less(b, a), 0.0, g),
    lambda g, y, a, b: where(less(b, a), g, 0.0),
    dtype=_widest,
)

# Steps, tests and casts, whose derivatives are zero. A program holds every dtype as a float.

sign: Elementwise = _cheap("sign", None)
floor: Elementwise = _cheap("floor", None, dtype=FLOAT)
rint: Elementwise = _cheap("rint", None, dtype=FLOAT)
less: Elementwise = _test("less")
less_equal: Elementwise = _test("less_equal")
equal: Elementwise = _test("equal")
not_equal: Elementwise = _test("not_equal")
logical_and: Elementwise = _test("logical_and")
logical_or: Elementwise = _test("logical_or")
bitwise_and: Elementwise = _cheap("bitwise_and", None, None, dtype=INT, domain=(-9, 9))
bitwise_or: Elementwise = _cheap("bitwise_or", None, None, dtype=INT, domain=(-9, 9))
bitwise_xor: Elementwise = _cheap("bitwise_xor", None, None, dtype=INT, domain=(-9, 9))
as_int: Elementwise = _cheap("as_int", None, twin=lambda x: x, dtype=INT, domain=(-9, 9))
as_float: Elementwise = _cheap(
    "as_float", _same, twin=lambda x: x, dtype=FLOAT, expansion=lambda x: x
)
stop_gradient: Elementwise = _cheap(
    "stop_gradient", None, twin=lambda x: x, dtype=FLOAT, expansion=lambda x: x
)

# Elementary functions

# Domains for the tests, far enough from any pole for finite differences to be accurate.
_POSITIVE = (0.2, 4)
_UNIT = (-0.9, 0.9)

sqrt: Elementwise = _smooth("sqrt", lambda y, x: 0.5 * reciprocal(y), domain=_POSITIVE)
exp: Elementwise = _smooth("exp", lambda y, x: y)
expm1: Elementwise = _smooth("expm1", lambda y, x: exp(x))
log: Elementwise = _smooth("log", lambda y, x: reciprocal(x), domain=_POSITIVE)
log1p: Elementwise = _smooth("log1p", lambda y, x: reciprocal(1.0 + x), domain=_UNIT)
sin: Elementwise = _smooth("sin", lambda y, x: cos(x))
cos: Elementwise = _smooth("cos", lambda y, x: -sin(x))
tan: Elementwise = _smooth("tan", lambda y, x: 1.0 + square(y), domain=_UNIT)
sinh: Elementwise = _smooth("sinh", lambda y, x: cosh(x))
cosh: Elementwise = _smooth("cosh", lambda y, x: sinh(x))
tanh: Elementwise = Elementwise("tanh", lambda g, y, x: tanh_slope(g, y))
tanh_slope: Elementwise = _cheap(  # one operation, since a network has many
    "tanh_slope",
    lambda g, y, a, b: tanh_slope(g, b),
    lambda g, y, a, b: times(g, -2.0 * times(a, b)),
    twin=lambda a, b: twins.times(a, 1 - b * b),
)
arcsin: Elementwise = _smooth("arcsin", lambda y, x: 1.0 / sqrt((1 - x) * (1 + x)), domain=_UNIT)
arccos: Elementwise = _smooth("arccos", lambda y, x: -1.0 / sqrt((1 - x) * (1 + x)), domain=_UNIT)
arctan: Elementwise = _smooth("arctan", lambda y, x: 1.0 / (1.0 + square(x)))
arcsinh: Elementwise = _smooth("arcsinh", lambda y, x: 1.0 / cosh(y))
arccosh: Elementwise = _smooth("arccosh", lambda y, x: 1.0 / sinh(y), domain=(1.2, 4))
arctanh: Elementwise = _smooth("arctanh", lambda y, x: 1.0 / ((1 - x) * (1 + x)), domain=_UNIT)
arctan2: Elementwise = Elementwise(
    "arctan2",
    lambda g, y, a, b: times(g, b / (square(a) + square(b))),
    lambda g, y, a, b: -times(g, a / (square(a) + square(b))),
)

# Special functions

_ERF_SLOPE = 2 / math.sqrt(math.pi)
_ROOT_2PI = math.sqrt(2 * math.pi)


def _special(name: str, slope: Callable[[Node, Node], Node], **options: Any) -> Elementwise:
    """As `_smooth`, by default for the function of this name in scipy.special."""
    options.setdefault("twin", twins.from_scipy(name))
    options.setdefault("ufunc", name)
    return _smooth(name, slope, **options)


erf: Elementwise = _special("erf", lambda y, x: _ERF_SLOPE * exp(-square(x)))
erfc: Elementwise = _special("erfc", lambda y, x: -_ERF_SLOPE * exp(-square(x)))
erfcx: Elementwise = _special("erfcx", lambda y, x: 2.0 * x * y - _ERF_SLOPE)
ndtr: Elementwise = _special("ndtr", lambda y, x: exp(-0.5 * square(x)) * (1 / _ROOT_2PI))
log_ndtr: Elementwise = _special(
    "log_ndtr", lambda y, x: (2 / _ROOT_2PI) / erfcx(x * -math.sqrt(0.5)), twin=twins.log_ndtr
)
ndtri: Elementwise = _special(
    "ndtri", lambda y, x: _ROOT_2PI * exp(0.5 * square(y)), domain=(0.05, 0.95)
)
gammaln: Elementwise = _special(
    "gammaln",
    lambda y, x: digamma(x),
    twin=twins.from_scipy("gammaln", math.lgamma),
    domain=_POSITIVE,
)
digamma: Elementwise = _special("digamma", lambda y, x: trigamma(x), ufunc="psi", domain=_POSITIVE)
trigamma: Elementwise = _special(
    "trigamma",
    lambda y, x: OPERATIONS["polygamma"].make((as_node(2), x)),
    twin=twins.trigamma,
    ufunc=None,
    domain=_POSITIVE,
)

# The logistic family. Each expands around exp(-|x|), so a value and its gradient share one exp.


def _decayed(x: Node) -> Node:
    return decay(x.inputs[0] if x.op is negative else x)


def _gap(a: Node, b: Node) -> Node:
    """a - b, and 0 for equal infinities."""
    return where(equal(a, b), 0.0, a - b)


sigmoid: Elementwise = _smooth(
    "sigmoid",
    lambda y, x: y * sigmoid(-x),
    twin=twins.sigmoid,
    ufunc="expit",
    expansion=lambda x: sigmoid_from(x, _decayed(x)),
)
softplus: Elementwise = _smooth(
    "softplus",
    lambda y, x: sigmoid(x),
    twin=twins.softplus,
    expansion=lambda x: ramp_add(x, unit_log1p(_decayed(x))),
)
logaddexp: Elementwise = Elementwise(
    "logaddexp",
    lambda g, y, a, b: times(g, sigmoid(_gap(a, b))),
    lambda g, y, a, b: times(g, sigmoid(-_gap(a, b))),
    expansion=lambda a, b: maximum(a, b) + unit_log1p(_decayed(_gap(a, b))),
)

# These appear only after gradients have been taken, and so have none.

decay: Elementwise = Elementwise("decay", None, twin=twins.decay)
unit_log1p: Elementwise = Elementwise("unit_log1p", None, twin=np.log1p, domain=(0, 1))
sigmoid_from: Elementwise = Elementwise(
    "sigmoid_from", None, None, twin=twins.sigmoid_from, domain=(0, 1)
)
ramp_add: Elementwise = _cheap("ramp_add", None, None, twin=lambda x, c: np.maximum(x, 0) + c)
multiply_add: Elementwise = _cheap("multiply_add", None, None, None, twin=lambda a, b, c: a * b + c)
times_add: Elementwise = _cheap(
    "times_add", None, None, None, twin=lambda a, b, c: twins.times(a, b) + c
)


def cast(x: Node, dtype: DType) -> Node:
    """Convert as NumPy's `astype` does."""
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return not_equal(x, 0)
    return as_int(x) if dtype == INT else as_float(x)
