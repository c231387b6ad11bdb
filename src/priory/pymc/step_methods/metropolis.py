"""Metropolis and Gibbs steps, and the distributions of their proposals."""

from typing import Any

import numpy as np

from priory._base.types import Floats, Seed
from priory._base.validation import as_finite, as_generator
from priory.pymc.step_methods.compound import BlockedStep

__all__ = [
    "BinaryGibbsMetropolis",
    "BinaryMetropolis",
    "CategoricalGibbsMetropolis",
    "CauchyProposal",
    "DEMetropolis",
    "DEMetropolisZ",
    "LaplaceProposal",
    "Metropolis",
    "MultivariateNormalProposal",
    "NormalProposal",
    "PoissonProposal",
    "UniformProposal",
]


class Proposal:
    """Random steps of scale `s`. Calling it draws one; the samplers' own steps are normal."""

    def __init__(self, s: Any) -> None:
        self.s = as_finite("s", s)

    def __call__(self, rng: Seed = None) -> Floats:
        return np.asarray(self._draw(as_generator(rng)), float)

    def _draw(self, rng: np.random.Generator) -> Any:
        raise NotImplementedError


class NormalProposal(Proposal):
    """Normal steps about zero. Calling it draws one; the samplers do not use it.

    Parameters
    ----------
    s : array_like
        The standard deviation of each entry.
    """

    def _draw(self, rng: np.random.Generator) -> Any:
        return rng.normal(0, self.s)


class UniformProposal(Proposal):
    """Uniform steps about zero. Calling it draws one; the samplers do not use it.

    Parameters
    ----------
    s : array_like
        The furthest that each entry goes, in either direction.
    """

    def _draw(self, rng: np.random.Generator) -> Any:
        return rng.uniform(-self.s, self.s)


class CauchyProposal(Proposal):
    """Cauchy steps about zero. Calling it draws one; the samplers do not use it.

    Parameters
    ----------
    s : array_like
        The scale of each entry.
    """

    def _draw(self, rng: np.random.Generator) -> Any:
        return self.s * rng.standard_cauchy(self.s.shape)


class LaplaceProposal(Proposal):
    """Laplace steps about zero. Calling it draws one; the samplers do not use it.

    Parameters
    ----------
    s : array_like
        The scale of each entry.
    """

    def _draw(self, rng: np.random.Generator) -> Any:
        return rng.laplace(0, self.s)


class PoissonProposal(Proposal):
    """Poisson counts less their means. Calling it draws one; the samplers do not use it.

    Parameters
    ----------
    s : array_like
        The mean of each count.
    """

    def _draw(self, rng: np.random.Generator) -> Any:
        return rng.poisson(self.s) - self.s


class MultivariateNormalProposal(Proposal):
    """Correlated normal steps about zero. Calling it draws them; the samplers do not use it.

    Parameters
    ----------
    s : array_like of shape (n, n)
        Their covariance.
    """

    def __call__(self, num_draws: Any = None, rng: Seed = None) -> Floats:  # type: ignore[override]
        return as_generator(rng).multivariate_normal(np.zeros(len(self.s)), self.s, num_draws)


class Metropolis(BlockedStep):
    """Random-walk Metropolis (Metropolis et al., 1953), for continuous or discrete variables.

    If every free variable is continuous and has such a step with `tune`, and there are at most 100
    entries, they move jointly by adaptive Metropolis (Haario, Saksman and Tamminen, 2001), which
    finds its own scales.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    S, scaling : float or array_like, optional
        Their product is the first standard deviation of each entry's steps. Of a matrix `S`, the
        square roots of the diagonal are taken.
    tune : bool
        Whether warm-up changes those.
    **options
        Those of `BlockedStep`. `proposal_dist` and `tune_interval` have no effect.
    """

    name = "metropolis"
    _tuning_options = frozenset({"proposal_dist", "tune_interval"})

    def __init__(
        self,
        vars: Any = None,
        *,
        S: Any = None,
        scaling: Any = 1.0,
        tune: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(vars, **options)
        spread = as_finite("S", 1.0 if S is None else S)
        spread = np.sqrt(np.abs(spread.diagonal())) if spread.ndim == 2 else spread
        self.scaling = scaling
        self.tune = bool(tune)
        self.widths = spread * as_finite("scaling", scaling)
        if not (self.widths > 0).all():
            raise ValueError(f"S and scaling must be positive, got {S!r} and {scaling!r}")


class DEMetropolis(Metropolis):
    """As `Metropolis` with its defaults, which learns the shape of its steps in warm-up.

    It stands in for differential evolution (ter Braak, 2006), and the chains stay independent.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    S, scaling : optional
        They have no effect.
    tune : {"scaling", "lambda", None}
        It has no effect: warm-up always tunes the steps.
    **options
        Those of `Metropolis`. `lamb` and `tune_drop_fraction` have no effect.
    """

    name = "DEMetropolis"
    _tuning_options = Metropolis._tuning_options | {"lamb", "tune_drop_fraction"}

    def __init__(
        self,
        vars: Any = None,
        *,
        S: Any = None,
        scaling: Any = 0.001,
        tune: str | None = "scaling",
        **options: Any,
    ) -> None:
        if tune not in (None, "scaling", "lambda"):
            raise ValueError(f'tune must be None, "scaling" or "lambda", got {tune!r}')
        super().__init__(vars, **options)


class DEMetropolisZ(DEMetropolis):
    """As `Metropolis` with its defaults, which learns the shape of its steps in warm-up.

    It stands in for differential evolution from a chain's past (ter Braak and Vrugt, 2008).

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    S, scaling : optional
        They have no effect.
    tune : {"scaling", "lambda", None}
        It has no effect: warm-up always tunes the steps.
    **options
        Those of `Metropolis`. `lamb` and `tune_drop_fraction` have no effect.
    """

    name = "DEMetropolisZ"


class CategoricalGibbsMetropolis(BlockedStep):
    """Draws each entry of variables with a finite support from its conditional distribution.

    This is Gibbs sampling (Geman and Geman, 1984).

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the discrete free variables.
    model : Model, optional
    **options
        Those of `BlockedStep`. `order` and `proposal` have no effect.
    """

    name = "categorical_gibbs_metropolis"
    _tuning_options = frozenset({"order", "proposal"})


class BinaryGibbsMetropolis(BlockedStep):
    """Draws each entry of binary variables from its conditional distribution.

    This is Gibbs sampling (Geman and Geman, 1984).

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the discrete free variables.
    model : Model, optional
    **options
        Those of `BlockedStep`. `order` and `transit_p` have no effect.
    """

    name = "binary_gibbs_metropolis"
    _tuning_options = frozenset({"order", "transit_p"})


class BinaryMetropolis(BlockedStep):
    """As `BinaryGibbsMetropolis`, with the statistics ``accept`` and ``p_jump``.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the discrete free variables.
    model : Model, optional
    **options
        Those of `BlockedStep`. `scaling`, `tune` and `tune_interval` have no effect.
    """

    name = "binary_metropolis"
    _tuning_options = frozenset({"scaling", "tune", "tune_interval"})
