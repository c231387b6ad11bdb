from typing import Any

from numpy.typing import NDArray

def gradient_differences(evaluator: Any, x: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]: ...
