"""Value variables, which stand for a model's free variables on PyMC's unconstrained scale."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array
from priory._base.validation import as_numbers
from priory._graph.array import Expression, as_of_today
from priory._graph.errors import UnsupportedError
from priory._graph.interpret import interpret
from priory._graph.node import FLOAT, INT, VARIABLE, Node, in_order
from priory._graph.node import variable as leaf
from priory._graph.record import walk_records
from priory._graph.rewrite import simplify
from priory._graph.substitute import Substitution
from priory.pymc._registry import model_of
from priory.pymc.exceptions import ShapeError

if TYPE_CHECKING:
    from priory.pymc._variable import Variable

Point = Mapping[str, Any]


def free_value(variable: "Variable") -> Expression:
    """Return a variable on its unconstrained scale."""
    return variable if variable.scale is None else variable.scale.to_free(variable)


def _value_leaf(variable: "Variable") -> Node:
    dtype = INT if variable.is_discrete else FLOAT
    return leaf(("value", variable.name), free_value(variable).node.shape, dtype)


class _Tag:
    """Notes on a value variable."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "transform":
            warn(
                "setting tag.transform leaves the transform as it is, as in PyMC 5 and later; use "
                "pymc.model.transform.conditioning.remove_value_transforms",
                PrioryWarning,
            )
        super().__setattr__(name, value)


class ValueVariable(Expression):
    """An input of the log density, whose shape alone follows its variable."""

    def __init__(self, variable: "Variable") -> None:
        super().__init__(partial(_value_leaf, variable))
        self.follows_data = variable.follows_data
        vars(self).update(name=variable.value_name, variable=variable, tag=_Tag())

    def __str__(self) -> str:
        return str(self.name)

    def value_in(self, point: Point) -> Array:
        """Return its entry of a point, in its own dtype."""
        node = self.node
        if self.name not in point:
            raise KeyError(f"the point has no {self.name!r}; it has {list(point)}")
        value = as_numbers(repr(self.name), as_of_today(point[str(self.name)]))
        if value.shape != node.shape:
            raise ShapeError(f"{self.name!r} has shape {node.shape}, and is given {value.shape}")
        if node.dtype == INT and not (np.isfinite(value) & (value == np.round(value))).all():
            raise TypeError(f"{self.name!r} is discrete, and is given {value}")
        return value.astype(node.dtype, copy=False)


class Settings(dict["Variable", Any]):
    """A setting of each variable. Assigning to an entry changes the model."""

    def __init__(self, today: Mapping["Variable", Any], change: Callable[[Any, Any], None]) -> None:
        super().__init__(today)
        self._change = change

    def __setitem__(self, variable: "Variable", setting: Any) -> None:
        self._change(variable, setting)
        super().__setitem__(variable, setting)


def drop_transform(variable: "Variable", transform: Any) -> None:
    """Put the value variable on the variable's own scale. The posterior stays the same."""
    scale = variable.scale
    if scale is None and transform is None:
        return
    is_default = scale is not None and variable.coordinates.keeps_support
    if transform is not None or not is_default or scale is None or scale.bijection.ndim_supp:
        raise UnsupportedError(
            f"changing the transform of {variable.label} in place",
            "use pymc.model.transform.conditioning.change_value_transforms",
        )
    variable.scale = None
    variable.declaration = variable.declaration._replace(transform=None, default_transform=None)


def by_values(values: Mapping["Variable", Expression]) -> Substitution:
    """Return what rewrites expressions of variables, given in order, as ones of their values."""
    new = Substitution({})
    for variable, value in values.items():
        if variable.observed is not None:
            new.new[variable] = value.astype(INT if variable.is_discrete else FLOAT)
        elif variable.scale is None:
            new.new[variable] = value
        else:
            new.new[variable] = new(variable.scale.from_free(value))
    return new


def free_term(variable: "Variable", value: Expression, jacobian: bool) -> Expression:
    """Return a free variable's log density; with `jacobian`, as one of its unconstrained value.

    Where a transform mixes entries that the distribution does not, their terms are added up.
    """
    if variable.scale is None:
        return variable.log_prob()
    terms = variable.log_prob(), variable.scale.log_jacobian(value)
    ndim = min(term.ndim for term in terms)
    density, stretch = (x.sum(tuple(range(ndim, x.ndim))) if x.ndim > ndim else x for x in terms)
    return density + stretch if jacobian else density


def check_inputs(
    nodes: Mapping[str, Node], known: Iterable[Node], definition: Callable[[str], Expression]
) -> None:
    """Refuse named terms that need anything but the known leaves."""
    leaves = set(known)

    def has_strangers(roots: Iterable[Node]) -> bool:
        return any(node.op is VARIABLE and node not in leaves for node in in_order(roots))

    if not has_strangers(nodes.values()):
        return
    name = next(name for name, node in nodes.items() if has_strangers([node]))
    for record in walk_records([definition(name)]):
        if record.is_random and has_strangers([record.node]):
            if model_of(record):
                raise ValueError(
                    f"{name!r} uses {record.name!r}, which this model does not hold; use the "
                    "model that holds both"
                )
            raise ValueError(
                f"{name!r} depends on {record!r}, a random variable with no name, and so the "
                "model has no density; declare it with a name, in place of .dist()"
            )
    raise ValueError(f"{name!r} depends on an input that has no value; make it a pm.Data")


def values_at(
    expressions: Sequence[Expression], values: Sequence[ValueVariable], point: Point
) -> list[Array]:
    """Return each expression of the value variables, at a point."""
    given = {x.node.params[0]: x.value_in(point) for x in values}
    return [np.array(x) for x in interpret(simplify([x.node for x in expressions]), given)]
