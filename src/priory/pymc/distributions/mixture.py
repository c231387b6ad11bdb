"""PyMC's names and arguments for mixture distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from priory._distributions.base import Distribution
from priory._distributions.mixture import Mixture
from priory._graph.array import Operand
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option
from priory.pymc.distributions.continuous import Normal

__all__ = ["NormalMixture"]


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
        return Mixture(w, Normal.distribution_from(mu, sigma, tau, sd))
