from typing import Any

from numpy.typing import NDArray

from priory._core.target import Evaluator

class Unconstrained(Evaluator):
    def __init__(
        self, inner: Any, lower: NDArray[Any], upper: NDArray[Any], jacobian: bool
    ) -> None: ...
