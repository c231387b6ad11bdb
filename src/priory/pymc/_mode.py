"""Searches for the mode of a model's posterior, on PyMC's unconstrained scale."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priory._base.alerts import ConvergenceWarning, warn
from priory._base.threads import thread_count
from priory._base.types import Array, Floats
from priory._distributions.supports import REAL
from priory._graph.array import as_expression
from priory._graph.node import constant, replace
from priory._inference.differences import widths
from priory._inference.optimize import MAX_ITERATIONS, ascend_from
from priory._inference.starts import is_usable
from priory._models.graph_target import Factor, GraphTarget, Unknown
from priory.pymc._model import Model
from priory.pymc._point_functions import LogDensity, unflattened
from priory.pymc._starts import jittered
from priory.pymc._values import ValueVariable

_NATIVE_METHODS = ("l-bfgs-b", "bfgs")
_WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_HESSIAN = ("newton-cg", "dogleg", "trust-ncg", "trust-krylov", "trust-exact", "trust-constr")
_MINIMIZE_ARGUMENTS = ("tol", "bounds", "constraints", "callback")  # the rest are its options
_FEWEST_ITERATIONS = 12  # one for each round of `ascend_from`
_NEGLIGIBLE = 1e-6  # a change of the log density
_AT_A_BOUND = 20.0  # an unconstrained value that is within 2e-9 of a bound, and not yet on it
_FAR_OUT = 7.0  # one that is within a thousandth of a bound, or beyond a thousand
_STEEP = 0.1  # a change of the log density, over an unconstrained unit or an entry's own width
_NECK = 1e-4  # that width, as a share of the entry: far less than a kink in a density leaves
_FURTHEST_STEP = 256  # of a discrete entry in one move
_TRIES_OFF_A_KINK = 10  # jittered starts, where the given one has no gradient; as in `sample`
# The last thousandths of a nat are out of reach, and of no use, in a large model with kinks. So
# beyond this many entries the tolerance grows as the square of their number, up to a limit.
_SMALL_MODEL = 20
_LOOSEST_TOLERANCE = 0.02  # the fall of a normal log density at a fifth of a standard deviation


class Settings(NamedTuple):
    """How to search among continuous values."""

    method: Any
    max_evaluations: int | None
    use_grad: bool | None
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return self.method.lower() if isinstance(self.method, str) else ""


class ModeSearch:
    """Moves the `chosen` entries of `point` uphill, and leaves the others.

    Attributes
    ----------
    point : dict
    details : dict
        The fields of SciPy's `OptimizeResult`, for the continuous entries.
    """

    def __init__(
        self, model: Model, chosen: Sequence[ValueVariable], point: dict[str, Array]
    ) -> None:
        self.model = model
        self.point = point
        self.continuous = [x for x in chosen if x.node.dtype.kind == "f"]
        self.discrete = [x for x in chosen if x.node.dtype.kind != "f"]
        names = (str(x.name) for x in model._factors())
        self.terms = dict(zip(names, model.logp(jacobian=False, sum=False), strict=True))
        cost = sum((term.sum() for term in self.terms.values()), as_expression(0.0))
        self.density = LogDensity(cost, model.value_vars, self.continuous)
        self.details: dict[str, Any] = {"success": True}

    def run(self, settings: Settings, rng: np.random.Generator, jitter_tries: int) -> None:
        """Take turns between the continuous and the discrete entries, until neither gains."""
        while True:
            if self.continuous:
                target, x = self._climb(settings, rng, jitter_tries)
            if not self._move_discrete():
                break
            jitter_tries = 0
        if not self.continuous:
            return
        if (name := self._running_away(target, x)) is not None:
            self.details["success"] = False
            warn(
                f"the posterior has no maximum: its density keeps rising as {name!r} runs to the "
                "edge of its range, so this point means little. That is usual for the scale of a "
                "centred hierarchy; use pm.sample, or a prior whose density vanishes there",
                ConvergenceWarning,
            )
        elif not self.details["success"]:
            warn(
                f"find_MAP did not converge: {self.details['message']}. Standardise the data, "
                "raise maxeval, or go on from start=",
                ConvergenceWarning,
            )

    def _target(self) -> GraphTarget:
        """Return the density of the continuous entries, given the others."""
        varied = set(self.continuous)
        others = [x for x in self.model.value_vars if x not in varied]
        fixed = {x.node: constant(x.value_in(self.point)) for x in others}
        nodes = replace([term.node for term in self.terms.values()], fixed)
        factors = {name: Factor(x, x) for name, x in zip(self.terms, nodes, strict=True)}
        unknowns = {
            str(x.name): Unknown(x.node, REAL.transform(x.node.shape)) for x in self.continuous
        }
        start = np.concatenate([x.value_in(self.point).ravel() for x in self.continuous])
        return GraphTarget(unknowns, factors, start)

    def _climb(
        self, settings: Settings, rng: np.random.Generator, jitter_tries: int
    ) -> tuple[GraphTarget, Floats]:
        target = self._target()
        evaluator = target._free_evaluator()
        smooth = settings.use_grad is not False and settings.name not in _WITHOUT_GRADIENT
        x = jittered(target, target._centre, rng, jitter_tries, smooth=False)
        if not is_usable(evaluator, x, smooth):  # a kink, say
            x = jittered(target, x, rng, _TRIES_OFF_A_KINK, smooth=True)
        if settings.name in _NATIVE_METHODS and smooth and not settings.options:
            self.details = _by_bfgs(target, x, settings.max_evaluations)
        else:
            self.details = self._by_scipy(target, x, settings, smooth, rng)
        x = self._off_the_bounds(target, np.array(self.details["x"], float, ndmin=1))
        value, slopes = evaluator.value_and_gradient(x)
        self.details |= {"x": x, "fun": -value, "jac": -slopes}
        self.point |= unflattened(x, self.continuous)
        return target, x

    def _curvature(self, x: Floats) -> Array:
        return -self.density.hessian(self.point | unflattened(x, self.continuous))

    def _by_scipy(
        self,
        target: GraphTarget,
        x: Floats,
        settings: Settings,
        smooth: bool,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        from scipy import optimize

        loss = _Loss(target, x, smooth, settings.max_evaluations)
        options = dict(settings.options)
        if settings.name == "basinhopping":
            inner = {"method": "L-BFGS-B", "jac": smooth} | options.pop("minimizer_kwargs", {})
            search = partial(optimize.basinhopping, minimizer_kwargs=inner, seed=rng, **options)
        else:
            arguments = {key: options.pop(key) for key in _MINIMIZE_ARGUMENTS if key in options}
            if settings.name in _WITH_HESSIAN:
                arguments["hess"] = self._curvature
            arguments["options"] = (options.pop("options", None) or {}) | options
            search = partial(optimize.minimize, method=settings.method, jac=smooth, **arguments)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.filterwarnings("error", "Unknown solver options")
                return dict(search(loss, x))
        except optimize.OptimizeWarning as error:
            raise TypeError(f"find_MAP with method={settings.method!r}: {error}") from None
        except _OutOfEvaluations:
            return {"x": loss.best, "success": False, "message": "it ran out of evaluations"}

    def _transformed_blocks(self, target: GraphTarget) -> dict[str, slice]:
        """Return where each variable that has a transform lies in the target's vector."""
        variables = map(self.model._free_variable, self.continuous)
        pairs = zip(variables, target._layout.slices.values(), strict=True)
        return {str(variable.name): block for variable, block in pairs if variable.scale}

    def _off_the_bounds(self, target: GraphTarget, x: Floats) -> Floats:
        """Keep a mode that is on a bound from rounding to it, so that a sampler can start there."""
        log_density = target._free_evaluator().log_density
        for block in self._transformed_blocks(target).values():
            if (abs(x[block]) > _AT_A_BOUND).any():
                nearer = x.copy()
                nearer[block] = x[block].clip(-_AT_A_BOUND, _AT_A_BOUND)
                if log_density(nearer) > log_density(x) - _NEGLIGIBLE:
                    x = nearer
        return x

    def _running_away(self, target: GraphTarget, x: Floats) -> str | None:
        """Return a variable that has run far out, if the density has not levelled off there."""
        evaluator = target._free_evaluator()
        value, slopes = evaluator.value_and_gradient(x)
        blocks = self._transformed_blocks(target)
        for name in sorted(blocks, key=lambda name: -abs(x[blocks[name]]).max()):
            outwards = np.zeros(len(x))
            own = x[blocks[name]]
            outwards[blocks[name]] = np.where(abs(own) > _FAR_OUT, np.sign(own), 0.0)
            last_rise = value - evaluator.log_density(x - outwards)
            if not abs(last_rise) > _STEEP:  # a mode on the bound
                continue
            # Towards a finite limit the slope would have fallen well below its last average.
            if last_rise > 0 and slopes @ outwards > last_rise / 2:
                return name
            # A search may also stall in a funnel's neck, which is narrow and has steep walls.
            with np.errstate(all="ignore"):
                spans = widths(target, evaluator, x)
                is_pinched = (spans < _NECK * abs(x)) & (abs(slopes) * spans > _STEEP)
            if (outwards < 0).any() and is_pinched.any():
                return name
        return None

    def _move_discrete(self) -> bool:
        """Give each discrete entry in turn its best value within reach; say whether any moved."""
        has_moved = False
        for value in self.discrete:
            entries = self.point[str(value.name)].reshape(-1)
            for index, start in enumerate(entries.tolist()):
                best = start
                highest = self.density.value(self.point)
                for direction in (1, -1):
                    for step in range(1, _FURTHEST_STEP + 1):
                        entries[index] = start + direction * step
                        height = self.density.value(self.point)
                        if not np.isfinite(height):
                            break
                        if height > highest + _NEGLIGIBLE:
                            best = int(entries[index])
                            highest = height
                entries[index] = best
                if best != start:
                    has_moved = True
        return has_moved


def _by_bfgs(target: GraphTarget, x: Floats, max_evaluations: int | None) -> dict[str, Any]:
    growth = max(1.0, target.ndim / _SMALL_MODEL) ** 2
    tolerance = min(_NEGLIGIBLE * growth, _LOOSEST_TOLERANCE)
    budget = MAX_ITERATIONS if max_evaluations is None else max(max_evaluations, _FEWEST_ITERATIONS)
    x, history, converged = ascend_from(target, x, False, thread_count(None), tolerance, budget)
    message = f"the log density {'had stopped' if converged else 'was still'} rising"
    return {"x": x, "success": converged, "message": message, "nit": len(history) - 1}


class _OutOfEvaluations(Exception):
    pass


class _Loss:
    """Minus the log density, for SciPy. It remembers the best point."""

    def __init__(self, target: GraphTarget, x: Floats, smooth: bool, budget: int | None) -> None:
        self.evaluator = target._free_evaluator()
        self.smooth = smooth
        self.left = np.inf if budget is None else budget
        self.best = x
        self.highest = -np.inf

    def __call__(self, x: Floats) -> Any:
        if self.left <= 0:
            raise _OutOfEvaluations
        self.left -= 1
        x = np.array(x, float, ndmin=1)
        value, slopes = self.evaluator.value_and_gradient(x)
        if value > self.highest:
            self.best = x
            self.highest = value
        loss = np.inf if np.isnan(value) else -value
        return (loss, -slopes) if self.smooth else loss
