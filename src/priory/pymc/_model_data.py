"""The groups of a result that hold a model's data."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from priory._base.types import Array
from priory._graph.array import Expression, Source
from priory._graph.record import Record, walk_records
from priory.pymc._groups import Group, Labels
from priory.pymc._variable import Variable

if TYPE_CHECKING:
    from priory.pymc._model import Model


def observations_of(variable: Variable) -> Array:
    """Return a copy of an observed variable's data, as integers if it is discrete."""
    assert variable.observed is not None
    values = variable.observed.eval()
    return values.astype(variable.dtype, copy=False)


def data_of(model: "Model") -> Mapping[str, Expression]:
    return {name: x for name, x in model.named_vars.items() if isinstance(x, Source)}


def observed_data(model: "Model", labels: Labels) -> Group:
    known = [
        x for x in model.observed_RVs if x.observed is not None and x.observed.node.is_constant
    ]
    return labels.group({str(x.name): observations_of(x) for x in known}, ())


def constant_data(model: "Model", labels: Labels) -> Group:
    """Return the arrays of `pm.Data`.

    PyMC 6 leaves out those that are observations. PyMC 5 does so only for floats that a continuous
    variable observes and nothing else uses, as that variable's shape does unless it is stated.
    """
    data = data_of(model)
    if not data:
        return labels.group({}, ())
    observed = set(walk_records(x.observed for x in model.observed_RVs if x.observed is not None))
    shaped = (x for x in model.observed_RVs if x.lengths is not None and not x.is_discrete)
    unused = {x.observed for x in shaped} & {x for x in data.values() if x.dtype.kind == "f"}
    if unused:
        roots: list[Record] = [*model.free_RVs, *model.deterministics, *model.potentials]
        for variable in model.observed_RVs:
            roots += variable.distribution.parameters
            roots += [n.record for n in variable.lengths or () if hasattr(n, "record")]
        unused -= set(walk_records(roots, stop=lambda x: getattr(x, "observed", None) is not None))
    group = labels.group({name: x.eval() for name, x in data.items() if x not in unused}, ())
    group.before_trees = [name for name in group.arrays if data[name] in observed]
    return group
