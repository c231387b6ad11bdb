"""PyMC's names and arguments for mixtures, and for zero-inflated and hurdle distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from collections.abc import Sequence
from typing import TYPE_CHECKING

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import mixture
from priory._distributions.base import Distribution
from priory._distributions.truncated import MAX_REJECTIONS
from priory._distributions.zeros import Hurdle, ZeroInflated
from priory._graph.array import Expression, Operand
from priory.pymc._exports import distributions_in
from priory.pymc._model import Model
from priory.pymc._random import Lengths
from priory.pymc._variable import UNSET, Declaration, Variable
from priory.pymc.distributions._arguments import Option
from priory.pymc.distributions._components import component_of
from priory.pymc.distributions.continuous import Gamma, LogNormal, Normal
from priory.pymc.distributions.discrete import Binomial, NegativeBinomial, Poisson

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)


class MixtureTransformWarning(PrioryWarning):
    """An unobserved mixture has no transform, since its components have different ones."""


class Mixture(Variable):
    """A draw from one of K distributions, with the choice summed out.

    Support: every value that any component allows. Density, or probability::

        f(x) = sum([w[k] * pdf(comp_dists[k], x) for k in range(len(w))])

    Parameters
    ----------
    w : tensor_like of shape (..., K)
        The components' weights, which add up to 1.
    comp_dists : list of K random variables, or one whose last batch axis has length K
        Made by ``.dist()``. They are all discrete or all continuous, with events of one shape.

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

    Support: all real numbers. Density::

        f(x) = sum(w * pdf(Normal(mu, sigma), x))

    Parameters
    ----------
    w : tensor_like of shape (..., K)
        The components' weights, which add up to 1.
    mu : tensor_like of shape (..., K)
        Their means.
    sigma : tensor_like of shape (..., K), or a number, default 1
        Their standard deviations.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.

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
    """With probability `psi` a `Poisson` count, and otherwise zero (Lambert, 1992).

    Support: 0, 1, 2, and so on. Probability::

        counts = Poisson(mu)
        f(x) = psi * pmf(counts, x) + (1 - psi if x == 0 else 0)

    Parameters
    ----------
    psi : tensor_like
        The chance that the value comes from the counts, and is not an extra zero.
    mu : tensor_like
        The mean of the Poisson.
    """

    @staticmethod
    def distribution_from(psi: Operand, mu: Operand) -> Distribution:
        return ZeroInflated(psi, Poisson.distribution_from(mu))


class ZeroInflatedBinomial(Variable):
    """With probability `psi` a `Binomial` count, and otherwise zero.

    Support: the whole numbers from 0 to `n`. Probability::

        counts = Binomial(n, p)
        f(x) = psi * pmf(counts, x) + (1 - psi if x == 0 else 0)

    Parameters
    ----------
    psi : tensor_like
        The chance that the value comes from the counts, and is not an extra zero.
    n : tensor_like
        The number of trials.
    p : tensor_like
        The chance of success, from 0 to 1.
    """

    @staticmethod
    def distribution_from(psi: Operand, n: Operand, p: Operand) -> Distribution:
        return ZeroInflated(psi, Binomial.distribution_from(n, p))


class ZeroInflatedNegativeBinomial(Variable):
    """With probability `psi` a `NegativeBinomial` count, and otherwise zero.

    Support: 0, 1, 2, and so on. Probability::

        counts = NegativeBinomial(mu, alpha)
        f(x) = psi * pmf(counts, x) + (1 - psi if x == 0 else 0)

    Parameters
    ----------
    psi : tensor_like
        The chance that the value comes from the counts, and is not an extra zero.
    mu : tensor_like
        The mean of the negative binomial.
    alpha : tensor_like
        The shape of the gamma distribution that the rate has. The larger it is, the nearer the
        counts are to Poisson ones.
    p : tensor_like, optional
        The chance of success, ``alpha / (alpha + mu)``, in place of `mu`.
    n : tensor_like, optional
        Another name for `alpha`.
    """

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Option = None, alpha: Option = None, p: Option = None, n: Option = None
    ) -> Distribution:
        return ZeroInflated(psi, NegativeBinomial.distribution_from(mu, alpha, p, n))


class HurdlePoisson(Variable):
    """With probability `psi` a `Poisson` count of 1 or more, and otherwise zero (Mullahy, 1986).

    Support: 0, 1, 2, and so on. Probability::

        counts = Poisson(mu)
        f(x) = 1 - psi if x == 0 else psi * pmf(counts, x) / (1 - pmf(counts, 0))

    Parameters
    ----------
    psi : tensor_like
        The chance of a value above zero.
    mu : tensor_like
        The mean of the Poisson, before its zeros are left out.
    max_n_steps : int, default 10000
        The most rounds of rejection in a draw, after which the cdf is inverted.
    """

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Operand, *, max_n_steps: int = MAX_REJECTIONS
    ) -> Distribution:
        return Hurdle(psi, Poisson.distribution_from(mu), as_count("max_n_steps", max_n_steps, 1))


class HurdleNegativeBinomial(Variable):
    """With probability `psi` a `NegativeBinomial` count of 1 or more, and otherwise zero.

    Support: 0, 1, 2, and so on. Probability::

        counts = NegativeBinomial(mu, alpha)
        f(x) = 1 - psi if x == 0 else psi * pmf(counts, x) / (1 - pmf(counts, 0))

    Parameters
    ----------
    psi : tensor_like
        The chance of a value above zero.
    mu : tensor_like
        The mean of the negative binomial.
    alpha : tensor_like
        The shape of the gamma distribution that the rate has. The larger it is, the nearer the
        counts are to Poisson ones.
    p : tensor_like, optional
        The chance of success, ``alpha / (alpha + mu)``, in place of `mu`.
    n : tensor_like, optional
        Another name for `alpha`.
    max_n_steps : int, default 10000
        The most rounds of rejection in a draw, after which the cdf is inverted.
    """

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
    """With probability `psi` a `Gamma` variable, and otherwise zero.

    Support: ``x >= 0``. Probability at 0, and density above it::

        f(x) = 1 - psi if x == 0 else psi * pdf(Gamma(alpha, beta), x)

    Parameters
    ----------
    psi : tensor_like
        The chance of a value above zero.
    alpha, beta : tensor_like
        The shape and the rate of those values.
    mu, sigma : tensor_like, optional
        Their mean and standard deviation, in place of `alpha` and `beta`.
    """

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
    """With probability `psi` a `LogNormal` variable, and otherwise zero (Cragg, 1971).

    Support: ``x >= 0``. Probability at 0, and density above it::

        f(x) = 1 - psi if x == 0 else psi * pdf(LogNormal(mu, sigma), x)

    Parameters
    ----------
    psi : tensor_like
        The chance of a value above zero.
    mu, sigma : tensor_like, default 0 and 1
        The mean and the standard deviation of those values' logarithms.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        psi: Operand, mu: Operand = 0, sigma: Option = None, tau: Option = None
    ) -> Distribution:
        return Hurdle(psi, LogNormal.distribution_from(mu, sigma, tau))
