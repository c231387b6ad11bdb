from typing import Any

from numpy.typing import NDArray

def sweep(
    plan: Any,
    state: dict[str, NDArray[Any]],
    rng: Any,
    n_steps: int,
    is_warming: bool,
    record: Any,
    reports: NDArray[Any] | None,
    halt: NDArray[Any],
) -> None: ...
