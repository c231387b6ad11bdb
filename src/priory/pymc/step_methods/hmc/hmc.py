"""The step of Hamiltonian Monte Carlo."""

from typing import Any

from priory.pymc.step_methods.hmc.nuts import NUTS

__all__ = ["HamiltonianMC"]


class HamiltonianMC(NUTS):
    """As `NUTS`, which chooses each trajectory's length itself.

    The result also has the statistics ``accept``, ``accepted`` and ``path_length``.

    Parameters
    ----------
    vars : variable or list of variables, optional
        By default, all the free variables that the method can update.
    path_length, max_steps
        They have no effect.
    **options
        Those of `NUTS`, such as `target_accept`.
    """

    name = "hmc"

    def __init__(
        self, vars: Any = None, path_length: float = 2.0, max_steps: int = 1024, **options: Any
    ) -> None:
        super().__init__(vars, **options)
