"""A log density and its derivatives as functions of a point, which is a dict of arrays by name."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from priory._base.limits import check_memory
from priory._base.parameters import Layout
from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._graph.array import Expression, Source
from priory._graph.errors import UnsupportedError
from priory._graph.gradient import gradient, pull_back
from priory._graph.interpret import interpret_draws
from priory._graph.node import FLOAT, Node, constant, placeholder, replace, variable
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import along, concatenate, flatten, reshape
from priory._graph.program import Density
from priory._graph.rewrite import simplify
from priory._graph.vectorize import vectorize
from priory.pymc._values import Point, ValueVariable
from priory.pymc.blocking import RaveledVars

_STEP = 1e-5  # about the cube root of the rounding error, which suits a central difference


def flat_gradient(cost: Node, sources: Sequence[Node]) -> Node:
    """Return the derivatives by each source, end to end."""
    if not sources:
        return constant(np.zeros(0))
    return concatenate(list(map(flatten, gradient(simplify([cost])[0], sources))))


def _hessian_times(cost: Node, sources: Sequence[Node]) -> tuple[Node, Node]:
    """Return the Hessian's product with a direction, and the leaf that is the direction."""
    slopes = flat_gradient(cost, sources)
    direction = placeholder(slopes.shape)
    return concatenate(list(map(flatten, pull_back([(slopes, direction)], sources)))), direction


def flat_hessian(cost: Node, sources: Sequence[Node]) -> Node:
    """Return the second derivatives, in the order of `flat_gradient`."""
    product, direction = _hessian_times(cost, sources)
    return vectorize([product], {direction: constant(np.eye(direction.size))}, direction.size)[0]


class LogDensity:
    """A scalar expression of value variables, run by the compiled kernel. It follows `set_data`.

    Derivatives are by the variables of `varied`, each flattened, end to end.
    """

    def __init__(
        self, cost: Expression, values: Sequence[ValueVariable], varied: Sequence[ValueVariable]
    ) -> None:
        self.cost = cost
        self.values = list(values)
        self.varied = list(varied)
        self._built: tuple[list[Node], Evaluator, Array] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None}

    def _program(self) -> tuple[Evaluator, Array]:
        """Return an evaluator, and the places in its vector of the entries that are varied."""
        nodes = [x.node for x in (self.cost, *self.values)]
        if self._built is None or self._built[0] != nodes:
            cost, *leaves = nodes
            ends = np.cumsum([0, *(leaf.size for leaf in leaves)]).tolist()
            spans = dict(zip(leaves, map(slice, ends, ends[1:]), strict=True))
            vector = variable("values", (ends[-1] + 1,))  # with a spare entry, so never empty
            blocks = {
                x: cast(reshape(along(vector, 0, spans[x]), x.shape), x.dtype) for x in leaves
            }
            every = np.arange(vector.size)
            places = np.concatenate([every[:0], *(every[spans[x.node]] for x in self.varied)])
            self._built = nodes, Density(replace([cost], blocks)[0], vector).evaluator(), places
        return self._built[1:]

    def _vector(self, point: Point) -> Floats:
        return np.concatenate([*(x.value_in(point).ravel() for x in self.values), [0.0]])

    def value(self, point: Point) -> Array:
        return np.array(self._program()[0].log_density(self._vector(point)))

    def value_and_gradient(self, point: Point) -> tuple[Array, Array]:
        evaluator, places = self._program()
        value, slopes = evaluator.value_and_gradient(self._vector(point))
        return np.array(value), slopes[places]

    def gradient(self, point: Point) -> Array:
        return self.value_and_gradient(point)[1]

    def hessian(self, point: Point) -> Array:
        size = sum(x.node.size for x in self.varied)
        n_bytes = 2 * FLOAT.itemsize * size**2  # the matrix, and as many directions
        check_memory(n_bytes, "the Hessian", "choose fewer variables with vars=")
        try:
            product, direction = _hessian_times(self.cost.node, [x.node for x in self.varied])
        except UnsupportedError:  # an operation has no second derivative
            return self._differenced_hessian(point)
        (product,) = replace([product], {x.node: constant(x.value_in(point)) for x in self.values})
        directions = {direction.params[0]: np.eye(direction.size)}
        return interpret_draws([product], directions, direction.size)[0]

    def _differenced_hessian(self, point: Point) -> Array:
        """Difference the gradient twice over: first to learn each entry's width, then within it."""
        evaluator, places = self._program()
        x = self._vector(point)

        def row(place: int, step: float) -> Array:
            shift = np.where(np.arange(len(x)) == place, step, 0.0)
            ahead = evaluator.value_and_gradient(x + shift)[1][places]
            return (ahead - evaluator.value_and_gradient(x - shift)[1][places]) / (2 * step)

        rows = []
        for index, place in enumerate(places):
            magnitude = max(1.0, abs(x[place]))
            curvature = abs(row(place, _STEP * magnitude)[index])
            rows.append(row(place, _STEP / np.sqrt(np.fmax(curvature, magnitude**-2))))
        return (np.array(rows) + np.transpose(rows)) / 2


class ByName:
    """A function of a point, which takes the point's entries in order or by keyword."""

    def __init__(self, of_point: Callable[[Point], Any], inputs: Sequence[Expression]) -> None:
        self.of_point = of_point
        self.inputs = list(inputs)

    def __call__(self, *arrays: Any, **by_name: Any) -> Any:
        if len(arrays) > len(self.inputs):
            raise TypeError(f"the function takes {len(self.inputs)} arrays, got {len(arrays)}")
        names = (str(x.name) for x in self.inputs)
        return self.of_point(dict(zip(names, arrays, strict=False)) | by_name)


class PointFunc:
    """A function of a point. `f` is the same function, with an argument for each input."""

    def __init__(self, f: Callable[..., Any], inputs: Sequence[Expression]) -> None:
        self.f = f
        self.inputs = list(inputs)

    def __call__(self, state: Point) -> Any:
        for x in self.inputs:
            if x.name not in state:
                raise KeyError(f"the point has no {x.name!r}; it has {list(state)}")
        return self.f(*(state[str(x.name)] for x in self.inputs))


def point_function(of_point: Callable[[Point], Any], inputs: Sequence[Expression]) -> PointFunc:
    return PointFunc(ByName(of_point, inputs), inputs)


class ValueGradFunction:
    """A function from one flat vector to the log density and its gradient.

    `Model.logp_dlogp_function` makes it. The variables that are not in the vector keep what
    `set_extra_values` gave them.

    Parameters
    ----------
    density : LogDensity
        The density, with the variables that make up the vector.
    weight : shared scalar or None
        The power of the likelihood in that density, if it is tempered.
    compute_grads : bool
        Whether a call returns ``[value, gradient]``, and not ``[value]``.
    """

    dtype = "float64"

    def __init__(self, density: LogDensity, weight: Source | None, compute_grads: bool) -> None:
        self._density = density
        self._weight = weight
        self._compute_grads = compute_grads
        self._extra_values: dict[str, Array] = {}

    def set_weights(self, values: Any) -> None:
        """Set the power of the likelihood, in a function that was made with ``tempered=True``.

        Parameters
        ----------
        values : array_like of shape (1,)
            A function that is not tempered takes only an empty one.
        """
        count = 0 if self._weight is None else 1
        if np.shape(values) != (count,):
            raise ValueError(f"the weights must have shape ({count},), got {np.shape(values)}")
        if self._weight is not None:
            self._weight.replace(constant(float(values[0])))

    def set_extra_values(self, extra_vars: Point) -> None:
        """Take, from a point, the values of the variables that are not in the vector.

        Parameters
        ----------
        extra_vars : dict of str to array_like
            Its other entries are not read.
        """
        varied = set(self._density.varied)
        others = [x for x in self._density.values if x not in varied]
        self._extra_values = {str(x.name): x.value_in(extra_vars).copy() for x in others}

    def get_extra_values(self) -> dict[str, Array]:
        """Return copies of the values of the variables that are not in the vector.

        Returns
        -------
        dict of str to ndarray
        """
        return {name: value.copy() for name, value in self._extra_values.items()}

    def __call__(self, grad_vars: Any, *, extra_vars: Point | None = None) -> Any:
        if extra_vars is not None:
            self.set_extra_values(extra_vars)
        if isinstance(grad_vars, RaveledVars):
            grad_vars = grad_vars.data
        elif isinstance(grad_vars, list | tuple):
            grad_vars = np.concatenate([np.ravel(part) for part in grad_vars])
        point = self._extra_values | unflattened(np.asarray(grad_vars), self._density.varied)
        if not self._compute_grads:
            return [self._density.value(point)]
        return list(self._density.value_and_gradient(point))


def unflattened(vector: Array, values: Sequence[ValueVariable]) -> dict[str, Array]:
    """Return the point whose entries, each flattened, make up the vector."""
    layout = Layout({str(x.name): x.node.shape for x in values})
    size = sum(x.node.size for x in values)
    if vector.shape != (size,):
        raise ValueError(f"the vector must have shape ({size},), got {vector.shape}")
    return {name: np.asarray(layout.select(vector, name)) for name in layout.shapes}
