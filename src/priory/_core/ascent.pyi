from typing import Any

from numpy.typing import NDArray

def ascend(
    evaluator: Any,
    x: NDArray[Any],
    rate: float,
    epochs: int,
    batch_size: int,
    n_rows: int,
    rng: Any,
) -> NDArray[Any]: ...
