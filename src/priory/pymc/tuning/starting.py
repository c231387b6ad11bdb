"""The mode of a model's posterior."""

from collections.abc import Mapping
from typing import Any

from priory._base.types import Array, Seed
from priory._base.validation import as_count, as_random_state
from priory._graph.record import walk_records
from priory.pymc._context import current_model
from priory.pymc._minibatch import refuse_minibatches
from priory.pymc._mode import ModeSearch, Settings
from priory.pymc._model import Model
from priory.pymc._values import Point, ValueVariable
from priory.pymc.util import makeiter

__all__ = ["find_MAP"]

# They choose how PyMC computes or shows the search, and not what it finds.
_BACK_END_OPTIONS = ("backend", "compile_kwargs", "gradient_backend", "use_hess", "use_hessp")


def _either(name: str, value: Any, other_name: str, other: Any) -> Any:
    if value is not None and other is not None:
        raise ValueError(f"find_MAP was given both {name} and {other_name}; pass one")
    return other if value is None else value


def _chosen(model: Model, vars: Any) -> list[ValueVariable]:
    """Return the value variables to move. Any other expression stands for those that it uses."""
    if vars is None:
        chosen = model.continuous_value_vars
    else:
        listed = [model[x] if isinstance(x, str) else x for x in makeiter(vars)]
        free = set(model.free_RVs)
        used = set(walk_records(listed, stop=free.__contains__))
        chosen = [model._value(x) for x in model.free_RVs if x in used or model._value(x) in used]
    if not chosen:
        raise ValueError(
            "the model has no free variable that is continuous; name discrete ones in vars="
            if vars is None
            else f"vars={vars!r} holds none of the model's free variables"
        )
    return chosen


def find_MAP(
    start: Mapping[Any, Any] | str | None = None,
    vars: Any = None,
    method: Any = "L-BFGS-B",
    return_raw: bool = False,
    include_transformed: bool = True,
    progressbar: bool = True,
    progressbar_theme: Any = None,
    maxeval: int | None = None,
    model: Model | None = None,
    *,
    initvals: Mapping[Any, Any] | None = None,
    seed: Seed = None,
    random_seed: Seed = None,
    jitter: bool | None = None,
    jitter_max_retries: int = 10,
    use_grad: bool | None = None,
    compute_hessian: bool = False,
    return_inferencedata: bool = False,
    idata_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Return each free variable and deterministic at a mode of the posterior, with no Jacobian.

    It warns if the search does not converge, or if the density has no maximum.

    Parameters
    ----------
    start : dict or str, optional
        Initial values. As in PyMC 6, this first argument may also be the `method`.
    vars : list of variables, optional
        Those to move; by default the continuous ones. The others stay at their initial values.
        Discrete ones move an entry at a time.
    method : str
        "L-BFGS-B" and "BFGS" run priory's quasi-Newton search, unless there are `options`. Any
        other method of `scipy.optimize.minimize`, or "basinhopping", runs in SciPy.
    return_raw : bool
        Whether to return a pair, of the point and SciPy's `OptimizeResult`.
    include_transformed : bool
        Whether the point also has names such as ``sigma_log__``.
    progressbar, progressbar_theme
        Accepted, and of no effect.
    maxeval : int, optional
        A limit on SciPy's evaluations, or on the iterations of priory's search.
    model : Model, optional
        By default, the one whose `with` block is running.
    initvals : dict, optional
        Another name for `start`.
    seed, random_seed : int or Generator, optional
        Pass either. Without one, and without `jitter`, every call gives the same point.
    jitter : bool, optional
        Whether to start up to 1 away from the initial values, on the unconstrained scale.
    jitter_max_retries : int
        How often to jitter again while the density is not finite.
    use_grad : bool, optional
        With False, SciPy is given no gradient.
    compute_hessian : bool
        Whether the group "fit" holds the inverse of minus the Hessian, as "covariance_matrix".
    return_inferencedata : bool
        Whether to return the point as a posterior of one draw, with the groups "fit" and
        "optimizer_result".
    idata_kwargs : dict, optional
        As for `sample`.
    **options
        For SciPy, such as `tol`, `options` or `maxiter`.

    Returns
    -------
    dict of str to ndarray, or Result
        The point. With `return_raw` it is the first of a pair.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Binomial("heads", 10, pm.Beta("p", 1, 1), observed=7)
    ...     print(pm.find_MAP()["p"].round(4))
    0.7
    """
    model = current_model(model, "find_MAP")
    refuse_minibatches(model, "find_MAP")
    if isinstance(start, str):
        method = start
        start = None
    seed = _either("seed", seed, "random_seed", random_seed)
    rng = as_random_state(0 if seed is None and not jitter else seed)
    budget = None if maxeval is None else as_count("maxeval", maxeval)
    tries = 0
    if jitter:
        tries = 1 + as_count("jitter_max_retries", jitter_max_retries, 0)
    options = {key: value for key, value in options.items() if key not in _BACK_END_OPTIONS}

    chosen = _chosen(model, vars)
    first = model._initial_point(_either("start", start, "initvals", initvals), rng)
    search = ModeSearch(model, chosen, first)
    if compute_hessian and search.discrete:
        raise ValueError("compute_hessian needs continuous variables; leave discrete ones out")
    search.run(Settings(method, budget, use_grad, options), rng, tries)

    found: Any
    if return_inferencedata:
        from priory.pymc._mode_result import mode_as_result

        found = mode_as_result(search, method, compute_hessian, idata_kwargs)
    else:
        include_transformed = (idata_kwargs or {}).get("include_transformed", include_transformed)
        found = _named_values(model, search.point, include_transformed, rng)
    if not return_raw:
        return found
    from scipy.optimize import OptimizeResult

    return found, OptimizeResult(search.details)


def _named_values(
    model: Model, point: Point, include_transformed: bool, rng: Seed
) -> dict[str, Array]:
    named = {str(x.name): x for x in model.unobserved_value_vars}
    if not include_transformed:
        named = {name: x for name, x in named.items() if name in model.named_vars}
    compute = model.compile_fn(list(named.values()), inputs=model.value_vars, random_seed=rng)
    return dict(zip(named, compute(point), strict=True))
