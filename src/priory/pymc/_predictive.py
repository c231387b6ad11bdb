"""Simulates a model forward, from its prior or from a posterior's draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Seed
from priory._base.validation import as_count, as_generator
from priory._graph.array import Expression, as_expression
from priory._graph.errors import refuse
from priory._graph.record import walk_records
from priory._graph.substitute import Substitution
from priory.pymc._containers import put_group
from priory.pymc._draws import Draws, labels_of, read_draws
from priory.pymc._grouped import Groups
from priory.pymc._groups import Labels, names_in
from priory.pymc._minibatch import picks_in
from priory.pymc._model import Model, current_model
from priory.pymc._model_data import constant_data, observed_data
from priory.pymc._multitrace import DrawsByName
from priory.pymc._pointwise import Names, as_names
from priory.pymc._result import Deferred, Result, result_of_groups
from priory.pymc._reuse import planned
from priory.pymc._simulation import simulate

__all__ = ["draw", "sample_posterior_predictive", "sample_prior_predictive"]

# Keywords of PyTensor's compiler, none of which changes what is drawn.
_OF_COMPILER = ("mode", "on_unused_input", "allow_input_downcast", "accept_inplace", "profile")


def _generator(seed: Any) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**32, size=4, dtype=np.int64)  # 128 bits, a whole seed
    return as_generator(seed, "random_seed")


def _labels(model: Model, idata_kwargs: Mapping[str, Any] | None) -> Labels:
    options = dict(idata_kwargs or {})
    labels = labels_of(model).updated(options.pop("coords", None), options.pop("dims", None))
    # These concern a posterior, which a predictive's result does not have.
    idle = ("include_transformed", "save_warmup", "model")
    refuse("idata_kwargs", [key for key in options if key not in idle and options[key]])
    return labels


def _warn_of_potentials(model: Model, source: str) -> None:
    if model.potentials:
        warn(
            f"draws from the {source} take no account of the model's potentials, so they are "
            "wrong for any variable that is drawn and that a Potential bears on",
            PrioryWarning,
        )


def _with_fresh_batches(expressions: Sequence[Expression]) -> list[Expression]:
    """Return the expressions as random ones, each draw of which has other rows."""
    from priory.pymc.distributions.continuous import Uniform

    fresh = {picks: Uniform.dist(shape=picks.node.shape) for picks in picks_in(expressions)}
    return list(map(Substitution(fresh), expressions)) if fresh else list(expressions)


def draw(
    vars: Any,
    draws: int = 1,
    random_seed: Seed = None,
    *,
    backend: str | None = None,
    **options: Any,
) -> Any:
    """Draw from a variable or an expression, or jointly from a list of them.

    Parameters
    ----------
    vars : Expression, or list of them
        Every random variable that they depend on is drawn from its prior, observed ones too.
    draws : int
    random_seed : int or Generator, optional
    backend, **options
        Keywords that choose PyMC's compiler, such as `mode`, are accepted and have no effect.

    Returns
    -------
    ndarray or list of ndarray
        One for each of `vars`, of shape ``(draws, *shape)``; or just ``shape`` if `draws` is 1.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> x = pm.Normal.dist(shape=2)
    >>> plain, doubled = pm.draw([x, 2 * x], draws=3, random_seed=0)
    >>> plain.shape, bool((doubled == 2 * plain).all())
    ((3, 2), True)
    """
    refuse("draw", [key for key in options if key not in _OF_COMPILER])
    is_list = isinstance(vars, list | tuple)
    wanted = _with_fresh_batches(list(map(as_expression, vars if is_list else [vars])))
    values = simulate(wanted, {}, as_count("draws", draws), _generator(random_seed))
    values = [value[0, ...] for value in values] if draws == 1 else values
    return values if is_list else values[0]


def sample_prior_predictive(
    draws: int = 500,
    model: Model | None = None,
    var_names: Names = None,
    random_seed: Seed = None,
    return_inferencedata: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
    backend: str | None = None,
    compile_kwargs: Mapping[str, Any] | None = None,
    *,
    samples: int | None = None,
    **options: Any,
) -> Result:
    """Draw every variable from the prior.

    Parameters
    ----------
    draws : int
    model : Model, optional
        By default, the one whose `with` block is running.
    var_names : list of str, optional
        By default the random variables and the Deterministics.
    random_seed : int or Generator, optional
    return_inferencedata : bool
        If False, the result's `items`, `values` and `get` give variables, as a dict's would.
    idata_kwargs : dict, optional
        ``coords`` and ``dims``, which add to the model's.
    backend, compile_kwargs
        Accepted, and of no effect.
    samples : int, optional
        An older name for `draws`, which it overrides.
    **options
        Any other keyword is refused.

    Returns
    -------
    Result
        Observed variables are in its ``prior_predictive`` and the others in its ``prior``, as one
        chain.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Poisson("y", pm.Exponential("rate", 1), observed=[2, 0, 1])
    ...     prior = pm.sample_prior_predictive(100, random_seed=0)
    >>> prior.groups(), prior["y"].shape
    (['prior', 'prior_predictive', 'observed_data'], (100, 3))
    """
    refuse("sample_prior_predictive", options)
    model = current_model(model, "sample_prior_predictive")
    model._update_lengths()
    labels = _labels(model, idata_kwargs)
    _warn_of_potentials(model, "prior")
    every = [*model.free_RVs, *model.deterministics, *model.observed_RVs]
    wanted = [model[name] for name in as_names(model, var_names)] or every
    count = as_count("draws", draws if samples is None else samples)
    values = simulate(wanted, {}, count, _generator(random_seed))
    drawn = {str(x.name): value[None] for x, value in zip(wanted, values, strict=True)}
    observed = {rv.name for rv in model.observed_RVs}
    groups: Groups = {
        "prior": labels.group({k: v for k, v in drawn.items() if k not in observed}),
        "prior_predictive": labels.group({k: v for k, v in drawn.items() if k in observed}),
        "observed_data": observed_data(model, labels),
        "constant_data": constant_data(model, labels),
    }
    return result_of_groups(groups, Deferred if return_inferencedata else DrawsByName)


def _usual_outputs(model: Model, draws: Draws) -> list[Expression]:
    """Return what is observed, now or when the trace was drawn, and the Deterministics of that."""
    outputs: dict[Expression, None] = dict.fromkeys(model.observed_RVs)
    if "observed_data" in draws.others:
        once_observed = set(names_in(draws.others["observed_data"]))
        outputs |= dict.fromkeys(
            x for x in (*model.free_RVs, *model.deterministics) if x.name in once_observed
        )
    affected: set[Any] = set(outputs)
    for record in walk_records(model.deterministics, stop=lambda x: x.is_random):
        if not record.is_random and not affected.isdisjoint(record.inputs):
            affected.add(record)
    return list(outputs | dict.fromkeys(x for x in model.deterministics if x in affected))


def sample_posterior_predictive(
    trace: Any,
    model: Model | None = None,
    var_names: Names = None,
    *,
    sample_vars: Names = None,
    freeze_vars: Names = None,
    sample_dims: Sequence[str] | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
    progressbar_theme: Any = None,
    return_inferencedata: bool = True,
    extend_inferencedata: bool = False,
    predictions: bool = False,
    idata_kwargs: Mapping[str, Any] | None = None,
    backend: str | None = None,
    compile_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Simulate the model once for each of the posterior's draws.

    A free variable takes the draws that the trace has under its name, and every other variable is
    drawn or computed, with today's data. So the model need not be the one that was sampled.

    Parameters
    ----------
    trace : Result, InferenceData, DataTree, Dataset or list of dict
    model : Model, optional
        By default, the one whose `with` block is running.
    var_names : list of str, optional
        What to return. By default `sample_vars`, or else the observed variables and the
        Deterministics that depend on them.
    sample_vars : list of str, optional
        Variables to draw again, given the others, though the trace has them.
    freeze_vars : list of str, optional
        Variables and Deterministics that keep the trace's draws whatever has changed. A free
        variable in neither list keeps them too, with a warning if what it depends on is new; if
        they no longer fit its shape, it is drawn again.
    sample_dims : list of str, optional
        The dimensions of the posterior that run over draws; by default chain and draw.
    random_seed : int or Generator, optional
    progressbar, progressbar_theme
        Accepted, and of no effect.
    return_inferencedata : bool
        If False, the result's `items`, `values` and `get` give variables, as a dict's would.
    extend_inferencedata : bool
        Whether to write the new groups to `trace`, and return that.
    predictions : bool
        Whether the groups are ``predictions`` and ``predictions_constant_data``, for new data.
    idata_kwargs : dict, optional
        ``coords`` and ``dims``, which add to the model's.
    backend, compile_kwargs
        Accepted, and of no effect.
    **options
        ``keep_size=True`` has no effect, and anything else is refused.

    Returns
    -------
    Result
        Its ``posterior_predictive``, or its ``predictions``, has a draw for each of the trace's.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     x = pm.Data("x", [0.0, 1.0, 2.0])
    ...     _ = pm.Normal("y", pm.Normal("slope") * x, observed=[0.1, 0.9, 2.2], shape=x.shape)
    ...     idata = pm.sample(random_seed=0)
    ...     pm.set_data({"x": [3.0, 4.0]})
    ...     new = pm.sample_posterior_predictive(idata, predictions=True, random_seed=0)
    >>> new.groups(), new["y"].shape
    (['predictions', 'predictions_constant_data'], (4000, 2))
    """
    if options.get("keep_size"):  # how PyMC 4.0 asked for the axes of chain and draw
        del options["keep_size"]
    refuse("sample_posterior_predictive", options)
    model = current_model(model, "sample_posterior_predictive")
    draws = read_draws("trace", trace, sample_dims)
    model._update_lengths()
    labels = _labels(model, idata_kwargs)
    rng = _generator(random_seed)
    _warn_of_potentials(model, "posterior predictive")
    redrawn = as_names(model, sample_vars)
    wanted = [model[name] for name in as_names(model, var_names) or redrawn]
    wanted = wanted or _usual_outputs(model, draws)
    simulation, known = planned(wanted, model, draws, redrawn, as_names(model, freeze_vars))
    values = simulation.run(known, draws.size, rng)
    group = draws.labelled({str(x.name): v for x, v in zip(wanted, values, strict=True)}, labels)

    data = constant_data(model, labels)
    groups: Groups = {"predictions": group, "predictions_constant_data": data}
    if not predictions:
        observed = observed_data(model, labels)
        for name in observed.arrays.keys() & group.arrays.keys():
            if observed.arrays[name].shape != group.arrays[name].shape[len(draws.shape) :]:
                del observed.arrays[name], observed.dims[name]  # they belong to the old data
        groups = {"posterior_predictive": group, "observed_data": observed, "constant_data": data}
    if not (extend_inferencedata and draws.others):
        return result_of_groups(groups, Deferred if return_inferencedata else DrawsByName)
    for name, new in groups.items():
        # The data that the posterior was drawn with stay, to tell later what has changed.
        if new.arrays and not (name in ("observed_data", "constant_data") and name in draws.others):
            put_group(trace, name, new)
    return trace
