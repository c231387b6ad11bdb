"""Log densities and Deterministics at each of a posterior's draws."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._distributions.composed import unexpanded
from priory._distributions.custom import Custom
from priory._graph.array import Expression, apply
from priory._graph.node import FLOAT, Node
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import broadcast
from priory._graph.record import walk_records
from priory.pymc._containers import put_group
from priory.pymc._context import current_model
from priory.pymc._draws import Draws, labels_of, read_draws
from priory.pymc._grouped import groups_of
from priory.pymc._groups import SAMPLE_DIMS, Dataset, Group, Labels, as_dataset
from priory.pymc._simulation import evaluate
from priory.pymc._variable import Variable

if TYPE_CHECKING:
    from priory.pymc._model import Model

__all__ = ["compute_deterministics", "compute_log_likelihood", "compute_log_prior"]

Names = str | Iterable[Any] | None


def as_names(model: "Model", names: Names) -> list[str]:
    """Return the full name of each of a model's variables that is named or given."""
    if names is None:
        return []
    listed: Any = [names] if isinstance(names, str | Expression) else names
    found = (model[str(getattr(name, "name", name))] for name in listed)
    return list(dict.fromkeys(str(x.name) for x in found))


def _among(model: "Model", allowed: Sequence[Any], names: Names, kind: str) -> list[Any]:
    if names is None:
        return list(allowed)
    by_name = {x.name: x for x in allowed}
    chosen = as_names(model, names)
    if wrong := [name for name in chosen if name not in by_name]:
        raise ValueError(
            f"var_names must refer to the model's {kind}, which are {list(by_name)}; got {wrong}"
        )
    return [by_name[name] for name in chosen]


def variables_for(group: str, model: "Model", names: Names) -> list[Variable]:
    """Return the variables whose densities go in the group log_likelihood or log_prior."""
    if group == "log_likelihood":
        return _among(model, model.observed_RVs, names, "observed_RVs")
    return _among(model, model.free_RVs, names, "free_RVs")


def _at_draws(
    wanted: Mapping[str, Expression], model: "Model", draws: Draws, exact_tails: bool = False
) -> dict[str, Array]:
    model._update_lengths()
    free = set(model.free_RVs)
    expressions = list(wanted.values())
    known: dict[Hashable, Array] = {}
    for record in walk_records(expressions, stop=free.__contains__):
        if record in free:
            if not draws.has(record.name):
                raise KeyError(
                    f"the trace has no draws of {record.name!r}; it has {list(draws.group.arrays)}"
                )
            known[record.name] = draws.of(str(record.name), model)
    values = evaluate(expressions, known, draws.size, exact_tails=exact_tails)
    return dict(zip(wanted, values, strict=True))


def _of_each_event(terms: Node, value: Node, event_ndim: int) -> Node:
    """A density that is the same for all values, as a uniform one is, may lack their axes."""
    batch = value.shape[: value.ndim - event_ndim]
    return broadcast(cast(terms, FLOAT), np.broadcast_shapes(terms.shape, batch))


def _terms_of(x: Variable) -> Expression:
    """A user's own logp counts as it stands: it may be the sum over all of the values."""
    distribution = unexpanded(x.distribution)
    if isinstance(distribution, Custom) and distribution.functions.logp is not None:
        return x.log_prob()
    return apply(_of_each_event, x.log_prob(), x, x.event_ndim)


def log_densities(
    variables: Sequence[Variable], model: "Model", draws: Draws, labels: Labels
) -> Group:
    """Return the log density of each event of each variable, with no Jacobian."""
    wanted = {str(x.name): _terms_of(x) for x in variables}
    return draws.labelled(_at_draws(wanted, model, draws, exact_tails=True), labels)


def _compute_log_density(
    name: str,
    idata: Any,
    var_names: Names,
    extends: bool,
    model: "Model | None",
    sample_dims: Sequence[str],
) -> Any:
    model = current_model(model, f"compute_{name}")
    draws = read_draws("idata", idata, sample_dims)
    if extends and not draws.others:
        raise TypeError(
            f"idata is a {type(idata).__name__}, which cannot take another group; "
            "pass extend_inferencedata=False"
        )
    group = log_densities(variables_for(name, model, var_names), model, draws, labels_of(model))
    if not extends:
        return as_dataset(name, group)
    if group.arrays:
        put_group(idata, name, group)
    return idata


def compute_log_likelihood(
    idata: Any,
    *,
    var_names: Names = None,
    extend_inferencedata: bool = True,
    model: "Model | None" = None,
    sample_dims: Sequence[str] = SAMPLE_DIMS,
    progressbar: bool = True,
    backend: str | None = None,
    compile_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Compute each observation's log density at each draw, for ``az.loo`` and ``az.compare``.

    Parameters
    ----------
    idata : Result, InferenceData or DataTree
    var_names : list of str, optional
        The observed variables; by default all of them.
    extend_inferencedata : bool
        Whether to write the group ``log_likelihood`` to `idata`, in place of any that it has.
    model : Model, optional
    sample_dims : sequence of str
        The dimensions of the posterior that run over draws.
    progressbar, backend, compile_kwargs
        Accepted, and of no effect.

    Returns
    -------
    Result, InferenceData, DataTree or Dataset
        `idata`; or, without `extend_inferencedata`, the new group alone. Each array has the
        `sample_dims`, and then its variable's axes but for those of one event.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("y", pm.Normal("mu"), observed=[0.3, -1.0, 0.8])
    ...     idata = pm.compute_log_likelihood(pm.sample(random_seed=0))
    >>> "log_likelihood" in idata.groups()
    True
    """
    return _compute_log_density(
        "log_likelihood", idata, var_names, extend_inferencedata, model, sample_dims
    )


def compute_log_prior(
    idata: Any,
    var_names: Names = None,
    extend_inferencedata: bool = True,
    model: "Model | None" = None,
    sample_dims: Sequence[str] = SAMPLE_DIMS,
    progressbar: bool = True,
    compile_kwargs: Mapping[str, Any] | None = None,
    *,
    backend: str | None = None,
) -> Any:
    """Compute each free variable's prior log density at each draw.

    The densities are on the variables' own scales, with no Jacobian.

    Parameters
    ----------
    idata : Result, InferenceData or DataTree
    var_names : list of str, optional
        The free variables; by default all of them.
    extend_inferencedata : bool
        Whether to write the group ``log_prior`` to `idata`, in place of any that it has.
    model : Model, optional
        By default, the one whose `with` block is running.
    sample_dims : sequence of str
        The dimensions of the posterior that run over draws.
    progressbar, compile_kwargs, backend
        Accepted, and of no effect.

    Returns
    -------
    Result, InferenceData, DataTree or Dataset
        As for `compute_log_likelihood`.
    """
    return _compute_log_density(
        "log_prior", idata, var_names, extend_inferencedata, model, sample_dims
    )


def compute_deterministics(
    dataset: Any,
    *,
    group: str | None = None,
    var_names: Names = None,
    model: "Model | None" = None,
    sample_dims: Sequence[str] = SAMPLE_DIMS,
    merge_dataset: bool = False,
    extend_dataset: bool = False,
    progressbar: bool = True,
    backend: str | None = None,
    compile_kwargs: Mapping[str, Any] | None = None,
) -> Dataset:
    """Compute Deterministics from draws of the free variables, with the model's present data.

    Parameters
    ----------
    dataset : Dataset, Result, InferenceData or DataTree
    group : str, optional
        Which group of a whole result to use; by default its posterior, or else its prior.
    var_names : list of str, optional
        By default all of the Deterministics.
    model : Model, optional
    sample_dims : sequence of str
    merge_dataset : bool
        Whether the Dataset that is returned also has the variables that were given.
    extend_dataset : bool
        Whether to write the values to `dataset`, and return that.
    progressbar, backend, compile_kwargs
        Accepted, and of no effect.

    Returns
    -------
    Dataset, or the type of `dataset`
        Each Deterministic has the `sample_dims`, and then its own axes.
    """
    model = current_model(model, "compute_deterministics")
    if merge_dataset and extend_dataset:
        raise ValueError("merge_dataset and extend_dataset are both True; pass one of them")
    groups = groups_of(dataset)
    if groups is None and group is not None:
        raise ValueError(f"group={group!r} is for a whole result, and dataset is one group")
    if groups is not None:
        group = group or ("posterior" if "posterior" in groups else "prior")
        if group not in groups:
            raise ValueError(f"dataset has no group {group!r}; it has {list(groups)}")
    draws = read_draws("dataset", dataset, sample_dims, group or "posterior")
    wanted = {x.name: x for x in _among(model, model.deterministics, var_names, "deterministics")}
    values = _at_draws(wanted, model, draws)
    computed = as_dataset("posterior", draws.labelled(values, labels_of(model)))
    if not (merge_dataset or extend_dataset):
        return computed
    given = dataset if group is None else dataset[group]
    if extend_dataset:
        given.update(computed)
        return dataset
    given = given.to_dataset() if hasattr(type(given), "to_dataset") else given
    return given.merge(computed, compat="override", join="outer")
