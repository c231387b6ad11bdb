from typing import Any

from numpy.typing import NDArray

def glide(
    evaluator: Any,
    state: dict[str, NDArray[Any]],
    rng: Any,
    n_steps: int,
    max_depth: int,
    target_accept: float | None,
    record: Any,
    halt: NDArray[Any],
) -> None: ...
