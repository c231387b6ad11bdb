"""The step of the No-U-Turn sampler."""

from typing import Any

from priory.pymc.step_methods.compound import BlockedStep

__all__ = ["NUTS"]


class NUTS(BlockedStep):
    """The No-U-Turn sampler, which is the default for continuous variables.

    PyMC's other keywords set a first metric or step size, or how they adapt. They are accepted,
    and warm-up learns both in its own way.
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
        self.target_accept, self.max_treedepth = target_accept, max_treedepth
        self.settings = {"target_accept": target_accept, "max_tree_depth": max_treedepth}
