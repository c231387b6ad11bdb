"""The step of the No-U-Turn sampler."""

from typing import Any

from priory.pymc.step_methods.compound import BlockedStep

__all__ = ["NUTS"]


class NUTS(BlockedStep):
    """The No-U-Turn sampler (Hoffman and Gelman, 2014): the default for continuous variables.

    All the variables that are given to NUTS steps move together, with the largest `target_accept`
    and `max_treedepth` among those steps.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    max_treedepth : int
        How often a trajectory may double in length.
    early_max_treedepth : int
        It has no effect.
    target_accept : float
        The mean acceptance probability that warm-up aims for. A higher one gives shorter steps, and
        fewer divergences.
    **options
        Those of `BlockedStep`. PyMC's other keywords set a first metric or step size, or how they
        adapt. They are accepted, and warm-up learns both in its own way.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x")
    ...     result = pm.sample(step=pm.NUTS(target_accept=0.95), random_seed=0)
    >>> result["x"].shape
    (4000,)
    """

    name = "nuts"
    _tuning_options = frozenset(
        {"Emax", "adapt_step_size", "dtype", "early_max_treedepth", "gamma", "is_cov", "k"}
        | {"logp_dlogp_func", "potential", "scaling", "step_rand", "step_scale", "t0"}
    )

    def __init__(
        self,
        vars: Any = None,
        max_treedepth: int = 10,
        early_max_treedepth: int = 8,
        *,
        target_accept: float = 0.8,
        **options: Any,
    ) -> None:
        super().__init__(vars, **options)
        self.target_accept = target_accept
        self.max_treedepth = max_treedepth
        self.settings = {"target_accept": target_accept, "max_tree_depth": max_treedepth}
