from typing import Any

from numpy.typing import NDArray

def integrate(
    evaluator: Any,
    x: NDArray[Any],
    momentum: NDArray[Any],
    step: float,
    n_steps: int,
    halt: NDArray[Any],
) -> float: ...
