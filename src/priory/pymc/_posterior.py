"""Makes the result of sampling from the draws of a model's target."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.limits import check_memory
from priory._base.types import Array, Floats
from priory._base.validation import as_count
from priory._graph.array import Expression
from priory._graph.errors import refuse
from priory._graph.node import FLOAT, constant
from priory._graph.ops.reductions import total
from priory._inference.trace import Trace
from priory._models.graph_target import GraphTarget
from priory.pymc._coordinates import Unconstrained
from priory.pymc._draws import Draws, checksums, labels_of
from priory.pymc._grouped import Groups
from priory.pymc._groups import SAMPLE_DIMS, Coords, Dims, Group, Labels
from priory.pymc._model_data import constant_data, data_of, observed_data
from priory.pymc._multitrace import MultiTrace
from priory.pymc._pointwise import as_names, log_densities, variables_for
from priory.pymc._result import Deferred, Result, result_of_groups
from priory.pymc._simulation import evaluate

if TYPE_CHECKING:
    from priory.pymc._model import Model

Stats = Mapping[str, Array]
_STAT_DTYPES = {"n_steps": np.float64, "tree_depth": np.int64}  # PyMC's, where ours differ
_SEED_WORDS = 4  # of 64 bits each: more than the generator's seed sequence keeps


class Request(NamedTuple):
    """What the result is to hold."""

    names: Sequence[str] = ()  # none, for all
    densities: Mapping[str, Sequence[str]] = {}  # the variables of log_likelihood and log_prior
    coords: Coords | None = None
    dims: Dims | None = None
    include_transformed: bool = False
    is_multitrace: bool = False
    started: float = 0.0  # by `time.perf_counter`


def _deterministics(model: "Model", request: Request) -> list[Expression]:
    return [x for x in model.deterministics if not request.names or x.name in request.names]


def _check_labels(model: "Model", request: Request) -> None:
    """Refuse `idata_kwargs` that do not fit the variables."""
    labels = labels_of(model).updated(request.coords, request.dims)
    for name, dims in labels.dims.items():
        if name not in model.named_vars:
            continue
        shape = model[name].node.shape
        if name in (request.dims or {}) and len(dims) > len(shape):
            raise ValueError(f"idata_kwargs gives {name!r} the dims {dims}; its shape is {shape}")
        for dim, length in zip(dims or (), shape, strict=False):
            is_given = name in (request.dims or {}) or dim in (request.coords or {})
            if is_given and dim in model.named_vars:
                raise ValueError(f"{dim!r} names both a variable and a dimension; rename one")
            own = labels.coords.get(str(dim))
            if is_given and own is not None and len(own) != length:
                raise ValueError(
                    f"idata_kwargs leave {dim!r} with {len(own)} labels, "
                    f"and {name!r} has {length} along it"
                )


def check_size(model: "Model", request: Request, chains: int, draws: int) -> None:
    # A free variable is held twice: by the sampler's trace, and by the posterior.
    sizes = {repr(x.name): 2 * x.node.size for x in model.free_RVs}
    sizes |= {repr(x.name): x.node.size for x in _deterministics(model, request)}
    for group, names in request.densities.items():
        for rv in variables_for(group, model, names):
            sizes[f"the {group} of {rv.name!r}"] = rv.log_density.node.size
    check_memory(
        FLOAT.itemsize * chains * draws * sum(sizes.values()),
        f"a result of {chains} chains and {draws:,} draws, whose largest part is "
        f"{max(sizes, key=sizes.__getitem__, default='empty')},",
        "ask for fewer draws, or leave out Deterministics with var_names= and the log-likelihood, "
        "and compute them afterwards for some of the draws",
    )


def checked_request(
    model: "Model",
    chains: int,
    draws: int,
    var_names: Iterable[str] | None = None,
    return_inferencedata: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
) -> Request:
    """Refuse, before any draw is made, a result that could not be made afterwards."""
    options = dict(idata_kwargs or {})
    densities = {}
    for group in ("log_likelihood", "log_prior"):
        if asked := options.pop(group, False):
            names = None if isinstance(asked, bool | np.bool_ | int) else asked
            densities[group] = [str(rv.name) for rv in variables_for(group, model, names)]
    request = Request(
        as_names(model, var_names),
        densities,
        options.pop("coords", None),
        options.pop("dims", None),
        bool(options.pop("include_transformed", False)),
        not return_inferencedata,
    )
    refuse("idata_kwargs", [key for key in options if key not in ("save_warmup", "model")])
    _check_labels(model, request)
    check_size(model, request, as_count("chains", chains), as_count("draws", draws, 0))
    return request._replace(started=time.perf_counter())


def named_values(
    named: Sequence[Expression], target: GraphTarget, points: Floats
) -> dict[str, Array]:
    """Return the values of variables and deterministics, from points on the last axis."""
    values = target._values_at([x.node for x in named], points.reshape(-1, target.ndim))
    return {
        str(x.name): value.reshape(points.shape[:-1] + value.shape[1:])
        for x, value in zip(named, values, strict=True)
    }


def _values_of(
    wanted: Mapping[str, Expression], free: Mapping[str, Array], shape: tuple[int, ...]
) -> dict[str, Array]:
    """Return (*shape, ...) for each expression, from such an array for each free variable."""
    count = math.prod(shape)
    known: dict[Any, Array] = {k: v.reshape(count, *v.shape[len(shape) :]) for k, v in free.items()}
    # A Deterministic may have noise of its own, which then follows from the sampler's seed.
    seed = [int(np.asarray(v.flat[0], float).view(np.uint64)) for v in known.values() if v.size]
    values = evaluate(
        list(wanted.values()), known, count, np.random.default_rng(seed[:_SEED_WORDS])
    )
    return {k: v.reshape(shape + v.shape[1:]) for k, v in zip(wanted, values, strict=True)}


def unconstrained(model: "Model") -> dict[str, Expression]:
    """Return each transformed variable on PyMC's unconstrained scale, under its name there."""
    return {rv.value_name: rv.scale.to_free(rv) for rv in model.free_RVs if rv.scale is not None}


def _log_jacobians(model: "Model", target: GraphTarget, points: Floats) -> Array:
    """Return what turns the target's log density into PyMC's, on the unconstrained scale."""
    change = constant(0.0)
    for rv in model.free_RVs:
        if rv.scale is None or isinstance(rv.coordinates, Unconstrained):
            continue
        change += total(rv.scale.log_jacobian(rv.scale.to_free(rv)).node)
        if (included := rv.coordinates.log_jacobian()) is not None:
            change -= total(included.node)
    (values,) = target._values_at([change], points.reshape(-1, target.ndim))
    return values.reshape(points.shape[:-1])


def _sample_stats(model: "Model", target: GraphTarget, points: Floats, stats: Stats) -> Stats:
    found = {name: np.array(x, _STAT_DTYPES.get(name)) for name, x in stats.items()}
    if "lp" in found:
        found["lp"] += _log_jacobians(model, target, points)
    return found


def _nuts_stats(trace: Trace) -> Stats:
    """Return those of PyMC's statistics that follow from the sampler's."""
    stats = trace.stats
    more = {}
    if "diverging" in stats:
        more["divergences"] = stats["diverging"].cumsum(axis=1, dtype=np.int64)
    if "tree_depth" in stats and "step_size" in stats:
        more["step_size_bar"] = stats["step_size"]
        # As in PyMC, unless its metric is of low rank.
        more["largest_eigval"] = more["smallest_eigval"] = np.full(trace.draws.shape[:2], np.nan)
        limit = getattr(trace._sampler, "max_tree_depth", None)
        if limit is not None:
            more["reached_max_treedepth"] = stats["tree_depth"] >= limit
    return more


def _attempt(what: str, remedy: str, compute: Callable[[], Any], otherwise: Any) -> Any:
    """Compute a part of the result. If that fails, say so, and keep the draws."""
    try:
        return compute()
    except (Exception, KeyboardInterrupt) as error:
        warn(
            f"the result has the draws, but not {what}, because of {error!r}{remedy}", PrioryWarning
        )
        return otherwise


def _draws_and_stats(
    model: "Model", target: GraphTarget, points: Floats, stats: Stats, request: Request
) -> tuple[dict[str, Array], Stats]:
    """Return the free variables with the Deterministics that are wanted, and the statistics."""
    free = named_values(model.free_RVs, target, points)
    derived = {str(x.name): x for x in _deterministics(model, request)}
    if request.include_transformed or request.is_multitrace:
        derived = unconstrained(model) | derived
    compute = partial(_values_of, derived, free, points.shape[:2])
    remedy = "; pm.compute_deterministics gives them, for all of the draws or some"
    values = free | (_attempt("the Deterministics", remedy, compute, {}) if derived else {})
    compute_stats = partial(_sample_stats, model, target, points, stats)
    without_lp = {name: x for name, x in stats.items() if name != "lp"}
    return values, _attempt("lp", "", compute_stats, without_lp)


def _split(
    values: dict[str, Array], model: "Model", request: Request
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return the draws that the posterior shows, and the others."""
    names = set(request.names or model.named_vars)
    if request.include_transformed:
        names |= {rv.value_name for rv in model.free_RVs if rv.name in names}
    listed = {name: x for name, x in values.items() if name in names}
    return listed, {name: x for name, x in values.items() if name not in names}


def result_of_points(
    model: "Model",
    target: GraphTarget,
    points: Floats,
    stats: Stats | None = None,
    request: Request | None = None,
    attrs: Mapping[str, Any] | None = None,
    warmup: tuple[Floats, Stats] | None = None,
) -> Result:
    """Return the result for draws of a model's target.

    Parameters
    ----------
    model : Model
    target : GraphTarget
    points : ndarray of shape (chains, draws, ndim)
        On the user's scale.
    stats : dict of str to ndarray of shape (chains, draws, ...), optional
        ``lp`` is the target's log density, and becomes PyMC's, which has the Jacobians.
    request : Request, optional
    attrs : dict, optional
        For the posterior and the statistics.
    warmup : tuple, optional
        The points and statistics of the steps before the draws.
    """
    request = request or Request()
    shape = points.shape[:2]
    labels = labels_of(model).updated(request.coords, request.dims)
    plain = Labels({}, {})
    values, stats = _draws_and_stats(model, target, points, stats or {}, request)
    listed, unlisted = _split(values, model, request)
    groups: Groups = {
        "posterior": labels.group(listed, attrs=attrs),
        "sample_stats": plain.group(stats, attrs=attrs),
    }
    if warmup is not None and warmup[0].size:
        early, early_stats = _draws_and_stats(model, target, *warmup, request)
        groups["warmup_posterior"] = labels.group(_split(early, model, request)[0], attrs=attrs)
        groups["warmup_sample_stats"] = plain.group(early_stats, attrs=attrs)
    draws = Draws(plain.group(values), SAMPLE_DIMS, {})
    empty = Group({}, {})
    for name, names in request.densities.items():
        compute = partial(log_densities, variables_for(name, model, names), model, draws, labels)
        groups[name] = _attempt(f"the {name}", f"; pm.compute_{name} gives it", compute, empty)
    for make in (observed_data, constant_data):
        groups[make.__name__] = _attempt(make.__name__, "", partial(make, model, labels), empty)

    sums = {
        str(x.name): checksums(draws.of(str(x.name), model)).reshape(shape)
        for x in model.deterministics
        if x.name in listed
    }
    attributes = {
        "_unlisted": labels.group(unlisted),
        "_checksums": plain.group(sums),
        "_data": {name: data.node.value for name, data in data_of(model).items()},
        "_request": request,
    }
    kind = MultiTrace if request.is_multitrace else Deferred
    return result_of_groups(groups, kind, attributes)


def result_of_sampling(
    model: "Model",
    target: GraphTarget,
    trace: Trace,
    request: Request,
    warmup: tuple[Floats, Stats] | None = None,
) -> Result:
    """Return the result for a trace, whose draws are vectors of the target."""
    attrs = {
        "sampling_time": time.perf_counter() - request.started,
        "tuning_steps": trace.warmup // trace.thin,
    }
    stats = {**_nuts_stats(trace), **trace.stats}
    result = result_of_points(model, target, trace.draws, stats, request, attrs, warmup)
    result.trace = trace
    return result
