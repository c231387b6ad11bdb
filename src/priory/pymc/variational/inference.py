"""Methods that fit an approximation to a posterior."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from priory._base.alerts import ConvergenceWarning, InterruptedWarning, warn
from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_generator, as_number, as_positive
from priory._graph.array import Operand, Source, as_expression
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.node import Node, placeholder, replace
from priory._inference.progress import Progress
from priory.pymc._model import Model
from priory.pymc.variational._objectives import (
    Kernel,
    MedianKernel,
    NegativeElbo,
    Objective,
    SteinDirection,
)
from priory.pymc.variational._space import Replacements, Space
from priory.pymc.variational._step import Inputs, Step
from priory.pymc.variational.approximations import Empirical, FullRank, MeanField, Start
from priory.pymc.variational.opvi import Approximation, ExplicitInferenceError
from priory.pymc.variational.updates import adagrad_window, total_norm_constraint

__all__ = ["ADVI", "ASVGD", "SVGD", "FullRankADVI", "ImplicitGradient", "Inference", "KLqp", "fit"]

Callback = Callable[[Approximation, Floats | None, int], object]

_BAR_INTERVAL = 100  # iterations between updates of the progress bar, which cost more than one
# They choose a back end or a colour, or serve only methods that train a test function.
_NO_EFFECT = ("backend", "compile_kwargs", "fn_kwargs", "tf_n_mc", "test_optimizer")


class Inference:
    """Fits `approx` by stochastic gradient descent. Each iteration is one compiled program.

    Parameters
    ----------
    approx : Approximation
        A fit changes it in place.

    Attributes
    ----------
    hist : ndarray
        The loss at each iteration so far.
    """

    _has_loss = True

    def __init__(self, approx: Approximation) -> None:
        if not isinstance(approx, Approximation):
            raise UnsupportedError("inference by a custom operator", "use KLqp, ADVI or SVGD")
        self.approx = approx
        self.hist: Floats = np.empty(0)
        self._step: Step | None = None

    def _objective(self, space: Space, extras: Sequence[Source], n_draws: int) -> Objective:
        raise NotImplementedError

    def _prepare(self) -> None:
        """Do what an iteration needs and the program cannot."""

    def fit(
        self,
        n: int = 10_000,
        score: bool | None = None,
        callbacks: Sequence[Callback] | None = None,
        progressbar: bool = True,
        progressbar_theme: Any = None,
        *,
        obj_optimizer: Callable[..., Any] = adagrad_window,
        obj_n_mc: int | None = None,
        total_grad_norm_constraint: float | None = None,
        more_replacements: Replacements = None,
        more_obj_params: Sequence[Source] | None = None,
        more_updates: Mapping[Source, Operand] | None = None,
        include_transformed: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Run a new optimiser from the approximation as it is, and return the approximation.

        Parameters
        ----------
        n : int
            The number of iterations.
        score : bool, optional
            Whether to keep the losses, which by default a method that has any does.
        callbacks : sequence of callables, optional
            Each is called with ``(approx, losses, iteration)``, and may raise StopIteration.
        progressbar : bool
            Whether a bar appears, once a person has waited a second.
        progressbar_theme : optional
            It has no effect.
        obj_optimizer : callable
            An optimiser, such as ``pm.adam(learning_rate=0.01)``.
        obj_n_mc : int, optional
            The number of draws in each gradient; by default 1.
        total_grad_norm_constraint : float, optional
            The length to which a longer gradient is cut.
        more_replacements : dict, optional
            Values for parts of the model, such as ``{data: minibatch}``.
        more_obj_params : sequence of shared arrays, optional
            Parts of the model to optimise as well.
        more_updates : dict, optional
            The next value of other shared arrays, at each iteration.
        include_transformed : bool
            Whether ``approx.state`` also holds the unconstrained values.
        **kwargs
            `backend`, `compile_kwargs`, `fn_kwargs`, `tf_n_mc` and `test_optimizer` have no effect,
            and any other is refused.

        Returns
        -------
        Approximation
            `approx` itself.

        Raises
        ------
        FloatingPointError
            If a parameter becomes NaN or infinite.
        """
        refuse("fit", [key for key in kwargs if key not in _NO_EFFECT])
        n = as_count("n", n, 0)
        approx = self.approx
        extras = list(more_obj_params or ())
        space = Space(approx.model, approx.ordering, more_replacements)
        n_draws = 1 if obj_n_mc is None else as_count("obj_n_mc", obj_n_mc)
        objective = self._objective(space, extras, n_draws)

        parameters = [*approx.params, *extras]
        leaves = [placeholder(parameter.node.shape) for parameter in parameters]
        slopes = list(map(as_expression, leaves))
        if total_grad_norm_constraint is not None:
            slopes = total_norm_constraint(slopes, total_grad_norm_constraint)
        updates = {**obj_optimizer(slopes, parameters), **(more_updates or {})}
        for key in updates:
            if not isinstance(key, Source):
                raise TypeError(f"only a shared array can be updated, and {key!r} is not one")

        def build(inputs: Inputs) -> tuple[Node, dict[Source, Node]]:
            loss, gradients = objective.nodes(inputs)
            following = inputs.nodes(list(map(as_expression, updates.values())))
            following = replace(following, dict(zip(leaves, gradients, strict=True)))
            return loss, dict(zip(updates, following, strict=True))

        self._step = Step(build, updates, approx.rng)
        self._callbacks = list(callbacks or ())
        self._keeps_losses = self._has_loss and (score is None or bool(score))
        self._n_done = 0
        approx.include_transformed = include_transformed
        self.refine(n, progressbar)
        return approx

    def refine(self, n: int, progressbar: bool = True, progressbar_theme: Any = None) -> None:
        """Go on for `n` more iterations, with the optimiser and callbacks of the last `fit`.

        Parameters
        ----------
        n : int
        progressbar : bool
            Whether a bar appears, once a person has waited a second.
        progressbar_theme : optional
            It has no effect.
        """
        step = self._step
        if step is None:
            raise TypeError("refine continues a fit; call fit first")
        losses = np.empty(as_count("n", n, 0))
        progress = Progress(None if progressbar else False, len(losses), "Fitting")
        count = 0
        try:
            step.catch_up()
            while count < len(losses):
                self._prepare()
                loss = losses[count] = step()
                count += 1
                if not math.isfinite(loss):
                    self._check_state(step)
                if self._callbacks:
                    self._call_back(step, losses[:count])
                if count % _BAR_INTERVAL == 0:
                    progress.add(_BAR_INTERVAL)
        except StopIteration:
            pass
        except KeyboardInterrupt:
            warn(f"the fit was stopped after {count:,} iterations", InterruptedWarning)
        finally:
            progress.add(count % _BAR_INTERVAL)
            progress.close()
            step.publish()
            self._n_done += count
            if self._keeps_losses:
                self.hist = np.concatenate([self.hist, losses[:count]])
            self.approx.hist = self.hist
        self._check_state(step)
        _check_losses(losses[:count])

    def _call_back(self, step: Step, losses: Floats) -> None:
        step.publish()
        shown = losses if self._keeps_losses else None
        iteration = self._n_done + len(losses)
        try:
            for callback in self._callbacks:
                callback(self.approx, shown, iteration)
        finally:
            step.catch_up()

    def _check_state(self, step: Step) -> None:
        if np.isfinite(step.state).all():
            return
        step.publish()
        is_lost = ~(np.isfinite(self.approx.mean.eval()) & np.isfinite(self.approx.std.eval()))
        names = [name for name, block in self.approx.ordering.items() if is_lost[block.slice].any()]
        raise FloatingPointError(
            f"NaN or infinity occurred in the optimisation{f' of {names}' if names else ''}; lower "
            "the learning rate, pass total_grad_norm_constraint, or give a better start"
        )

    def __getstate__(self) -> dict[str, Any]:
        """The approximation and its history pickle, and the running optimiser does not."""
        return vars(self) | {"_step": None, "_callbacks": []}


def _check_losses(losses: Floats) -> None:
    """Early draws may stray, but late ones show that the approximation itself is impossible."""
    late = losses[len(losses) // 2 :]
    if n_lost := np.count_nonzero(~np.isfinite(late)):
        warn(
            f"the model's density was zero or undefined in {n_lost:,} of the last {len(late):,} "
            "iterations, which therefore did not count, and so the fit is unreliable; give a "
            "better start, and give each variable bounds that keep the density positive",
            ConvergenceWarning,
        )


class KLqp(Inference):
    """Minimises the divergence of the posterior from any approximation that has a density.

    Parameters
    ----------
    approx : Approximation
    beta : float
        The weight of the divergence from the prior, against the likelihood.
    """

    def __init__(self, approx: Approximation, beta: float = 1.0) -> None:
        super().__init__(approx)
        if not approx.has_logq:
            raise ExplicitInferenceError("particles have no density for KLqp to use; use SVGD")
        self.beta = as_number("beta", beta)

    def _objective(self, space: Space, extras: Sequence[Source], n_draws: int) -> Objective:
        return NegativeElbo(self.approx, space, extras, self.beta, n_draws)


class ADVI(KLqp):
    """Fits independent normals on the unconstrained scale (Kucukelbir et al., 2017).

    It takes the arguments of `MeanField`. The fit is quick, and too narrow where the posterior has
    correlations.

    Parameters
    ----------
    vfam : str, optional
        It has no effect, since the family is fixed.
    params : None
        Anything else is refused; call `set_value` on the approximation's `params`.
    random_seed : int or Generator, optional
        For the noise of the fit, and for later draws.
    model : Model, optional
        By default, the one whose `with` block is running.
    options : optional
        It has no effect.
    start : dict, optional
        The first means, by a variable's name or its transformed name.
    start_sigma : dict, optional
        The first standard deviations, on the unconstrained scale.
    **kwargs
        Any that is not None is refused.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", shape=2)
    ...     approx = pm.ADVI(random_seed=0).fit(100)
    >>> approx.hist.shape, approx.sample(50)["x"].shape
    ((100,), (50, 2))
    """

    def __init__(
        self,
        vfam: str | None = None,
        params: None = None,
        random_seed: Seed = None,
        model: Model | None = None,
        options: Any = None,
        *,
        start: Start = None,
        start_sigma: Start = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"start": start, "start_sigma": start_sigma}
        super().__init__(MeanField(vfam, params, random_seed, model, options, **kwargs))


class FullRankADVI(KLqp):
    """Fits one joint normal on the unconstrained scale (Kucukelbir et al., 2017).

    It takes the arguments of `FullRank`. The cost grows as the square of the number of unknowns.

    Parameters
    ----------
    vfam : str, optional
        It has no effect, since the family is fixed.
    params : None
        Anything else is refused; call `set_value` on the approximation's `params`.
    random_seed : int or Generator, optional
        For the noise of the fit, and for later draws.
    model : Model, optional
        By default, the one whose `with` block is running.
    options : optional
        It has no effect.
    start : dict, optional
        The first means, by a variable's name or its transformed name.
    **kwargs
        Any that is not None is refused.
    """

    def __init__(
        self,
        vfam: str | None = None,
        params: None = None,
        random_seed: Seed = None,
        model: Model | None = None,
        options: Any = None,
        *,
        start: Start = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"start": start}
        super().__init__(FullRank(vfam, params, random_seed, model, options, **kwargs))


class ImplicitGradient(Inference):
    """Moves the particles of an `Empirical` approximation, as `SVGD` describes.

    Parameters
    ----------
    approx : Empirical
    estimator : None
        Any other is refused.
    kernel : callable, optional
        From the particles to their kernel matrix and the summed gradient of its columns. By default
        it is a normal kernel, whose width follows the median distance between them.
    temperature : float
        What the log density is divided by.
    """

    _has_loss = False

    def __init__(
        self,
        approx: Approximation,
        estimator: Any = None,
        kernel: Kernel | None = None,
        temperature: float = 1,
    ) -> None:
        super().__init__(approx)
        if estimator is not None or approx.collect("has_logq") != [False]:
            raise UnsupportedError("a Stein method other than SVGD", "use SVGD or ADVI")
        self.kernel = kernel or MedianKernel(approx.params[0])
        self.temperature = as_positive("temperature", temperature)

    def _objective(self, space: Space, extras: Sequence[Source], n_draws: int) -> Objective:
        if extras:
            raise UnsupportedError("more_obj_params with SVGD", "use ADVI")
        return SteinDirection(self.approx, space, self.kernel, self.temperature)

    def _prepare(self) -> None:
        if isinstance(self.kernel, MedianKernel):
            self.kernel.update()


class SVGD(ImplicitGradient):
    """Stein variational gradient descent (Liu and Wang, 2016).

    Particles climb the density, and repel each other.

    Parameters
    ----------
    n_particles : int
    jitter : float
        The standard deviation of the first particles, round `start`.
    model, start, random_seed : optional
        As for `MeanField`.
    estimator : None
        Any other is refused.
    kernel : callable, optional
        From the particles to their kernel matrix and the summed gradient of its columns. By default
        it is a normal kernel, whose width follows the median distance between them.
    temperature : float
        What the log density is divided by.
    """

    def __init__(
        self,
        n_particles: int = 100,
        jitter: float = 1,
        model: Model | None = None,
        start: Mapping[Any, Any] | None = None,
        random_seed: Seed = None,
        estimator: Any = None,
        kernel: Kernel | None = None,
        temperature: float = 1,
    ) -> None:
        particles = Empirical(
            size=n_particles, jitter=jitter, start=start, model=model, random_seed=random_seed
        )
        super().__init__(particles, estimator, kernel, temperature)


def ASVGD(approx: Any = None, estimator: Any = None, kernel: Any = None, **kwargs: Any) -> NoReturn:
    """Raise `UnsupportedError`: amortised SVGD is left out. Use `SVGD` or `FullRankADVI`.

    Parameters
    ----------
    approx, estimator, kernel, **kwargs
        They are not read.
    """
    raise UnsupportedError("ASVGD", "use SVGD or FullRankADVI")


_METHODS: dict[str, Callable[..., Inference]] = {
    "advi": ADVI,
    "fullrank_advi": FullRankADVI,
    "svgd": SVGD,
    "asvgd": ASVGD,
}


def fit(
    n: int = 10_000,
    method: str | Inference = "advi",
    model: Model | None = None,
    random_seed: Seed = None,
    start: Mapping[Any, Any] | None = None,
    start_sigma: Mapping[Any, Any] | None = None,
    inf_kwargs: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """Fit an approximation to the posterior, and return it. Its `sample` gives draws.

    Parameters
    ----------
    n : int
        The number of iterations.
    method : {"advi", "fullrank_advi", "svgd"} or Inference
    model : Model, optional
    random_seed : int or Generator, optional
    start, start_sigma : dict, optional
        The first means and, for "advi", standard deviations on the unconstrained scale.
    inf_kwargs : dict, optional
        More arguments for the method's class.
    **kwargs
        Those of `Inference.fit`, such as `callbacks` and `obj_optimizer`.

    Returns
    -------
    Approximation
        A `MeanField`, a `FullRank` or an `Empirical`, as the method has it.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     mu = pm.Normal("mu", 0, 10)
    ...     _ = pm.Normal("y", mu, 1, observed=[1.5, 2.5, 2.2, 1.8])
    ...     approx = pm.fit(30_000, random_seed=0)
    >>> approx.mean.eval().round(1), approx.std.eval().round(1)
    (array([2.]), array([0.5]))
    """
    given: dict[str, Any] = {"random_seed": random_seed, "start": start, "start_sigma": start_sigma}
    options = dict(inf_kwargs or {}) | {k: value for k, value in given.items() if value is not None}
    if isinstance(method, Inference):
        if (seed := options.pop("random_seed", None)) is not None:
            method.approx.rng = as_generator(seed, "random_seed")
        if options:
            key = next(iter(options))
            raise ValueError(f"{key} cannot change a method that is already made; pass it there")
        return method.fit(n, **kwargs)
    if not isinstance(method, str):
        raise TypeError(f"method must be one of {list(_METHODS)} or an Inference, got {method!r}")
    if method.lower() not in _METHODS:
        raise KeyError(f"method is {method!r}; choose from {list(_METHODS)}")
    if start_sigma is not None and method.lower() != "advi":
        raise UnsupportedError(f"start_sigma with method={method!r}", "use method='advi'")
    return _METHODS[method.lower()](model=model, **options).fit(n, **kwargs)
