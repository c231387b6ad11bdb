"""PyMC's names and arguments for mixtures, and for zero-inflated and hurdle distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from collections.abc import Sequence

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import mixture
from priory._distributions.base import Distribution
from priory._distributions.truncated import MAX_REJECTIONS
from priory._distributions.zeros import Hurdle, ZeroInflated
from priory._graph.array import Expression, Operand
from priory.pymc._model import Model
from priory.pymc._random import Lengths
from priory.pymc._variable import UNSET, Declaration, Variable
from priory.pymc.distributions._arguments import Option
from priory.pymc.distributions._components import component_of
from priory.pymc.distributions.continuous import Gamma, LogNormal, Normal
from priory.pymc.distributions.discrete import Binomial, NegativeBinomial, Poisson

__all__ = [
    "HurdleGamma",
    "HurdleLogNormal",
    "HurdleNegativeBinomial",
    "HurdlePoisson",
    "Mixture",
    "NormalMixture",
    "ZeroInflatedBinomial",
    "ZeroInflatedNegativeBinomial",
    "ZeroInflatedPoisson",
]


class MixtureTransformWarning(PrioryWarning):
    """An unobserved mixture has no transform, since its components have different ones."""


class Mixture(Variable):
    """A draw from one of K distributions, with the choice summed out.

    Parameters
    ----------
    name : str
    w : array_like of shape (..., K)
        Weights that add up to 1.
    comp_dists : list of K distributions, or one whose last batch axis has length K
        From ``.dist()``. They are all discrete or all continuous, with events of one shape.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> parts = [pm.Uniform.dist(0, 1), pm.Uniform.dist(0, 4)]
    >>> pm.math.exp(pm.logp(pm.Mixture.dist([0.5, 0.5], parts), [0.5, 2, 5])).eval()
    array([0.625, 0.125, 0.   ])
    """

    @staticmethod
    def distribution_from(
        w: Operand,
        comp_dists: Expression | Sequence[Expression],
        *,
        shape: Lengths = None,
        size: Lengths = None,
    ) -> Distribution:
        if not isinstance(comp_dists, list | tuple):
            return mixture.Mixture(w, component_of("comp_dists", comp_dists, shape, size))
        components = [component_of("each of comp_dists", each, shape, size) for each in comp_dists]
        if not components:
            raise ValueError("comp_dists is empty")
        if len(components) > 1:
            return mixture.ListMixture(w, components)
        warn(
            "Single component will be treated as a mixture along its last batch axis; pass it "
            "without the list",
            PrioryWarning,
        )
        return mixture.Mixture(w, components[0])

    def _declare(self, model: Model, name: str, declaration: Declaration) -> None:
        super()._declare(model, name, declaration)
        is_default = declaration.transform is UNSET and declaration.default_transform is UNSET
        kinds = getattr(self.distribution, "kinds", ())
        is_bounded = any(kind.support.bijection() is not None for kind in kinds)
        if self.observed is None and self.scale is None and is_default and is_bounded:
            warn(
                f"No safe default transform found for {self.label}, whose components have "
                "different supports, so a sampler may meet their edges; pass default_transform=",
                MixtureTransformWarning,
            )


class NormalMixture(Variable):
    """A number from one of K normals, with the choice summed out.

    Parameters
    ----------
    name : str
    w : array_like of shape (..., K)
        Weights that add up to 1.
    mu : array_like of shape (..., K)
    sigma, tau : array_like of shape (..., K), or a number
        The components' standard deviations, by default 1, or else their precisions.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     w = pm.Dirichlet("w", [1, 1])
    ...     _ = pm.NormalMixture("y", w, mu=[-9, 9], observed=[-9, 8, 9, 10])
    ...     print(pm.find_MAP()["w"].round(3))
    [0.25 0.75]
    """

    @staticmethod
    def distribution_from(
        w: Operand, mu: Operand, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return mixture.Mixture(w, Normal.distribution_from(mu, sigma, tau, sd))


class ZeroInflatedPoisson(Variable):
    """With probability `psi` a Poisson count of mean `mu`, and otherwise zero."""

    @staticmethod
    def distribution_from(psi: Operand, mu: Operand) -> Distribution:
        return ZeroInflated(psi, Poisson.distribution_from(mu))


class ZeroInflatedBinomial(Variable):
    """With probability `psi` the successes in `n` trials of chance `p`, and otherwise zero."""

    @staticmethod
    def distribution_from(psi: Operand, n: Operand, p: Operand) -> Distribution:
        return ZeroInflated(psi, Binomial.distribution_from(n, p))


class ZeroInflatedNegativeBinomial(Variable):
    """With probability `psi` a `NegativeBinomial` of the other arguments, and otherwise zero."""

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Option = None, alpha: Option = None, p: Option = None, n: Option = None
    ) -> Distribution:
        return ZeroInflated(psi, NegativeBinomial.distribution_from(mu, alpha, p, n))


class HurdlePoisson(Variable):
    """With probability `psi` a `Poisson` of `mu` that is truncated at 1, and otherwise zero."""

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Operand, *, max_n_steps: int = MAX_REJECTIONS
    ) -> Distribution:
        return Hurdle(psi, Poisson.distribution_from(mu), as_count("max_n_steps", max_n_steps, 1))


class HurdleNegativeBinomial(Variable):
    """With probability `psi` a `NegativeBinomial` that is truncated at 1, and otherwise zero."""

    @staticmethod
    def distribution_from(
        psi: Operand,
        mu: Option = None,
        alpha: Option = None,
        p: Option = None,
        n: Option = None,
        *,
        max_n_steps: int = MAX_REJECTIONS,
    ) -> Distribution:
        counts = NegativeBinomial.distribution_from(mu, alpha, p, n)
        return Hurdle(psi, counts, as_count("max_n_steps", max_n_steps, 1))


class HurdleGamma(Variable):
    """With probability `psi` a `Gamma` of the other arguments, and otherwise zero."""

    @staticmethod
    def distribution_from(
        psi: Operand,
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
    ) -> Distribution:
        return Hurdle(psi, Gamma.distribution_from(alpha, beta, mu, sigma))


class HurdleLogNormal(Variable):
    """With probability `psi` a `LogNormal` of the other arguments, and otherwise zero."""

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Operand = 0, sigma: Option = None, tau: Option = None
    ) -> Distribution:
        return Hurdle(psi, LogNormal.distribution_from(mu, sigma, tau))
