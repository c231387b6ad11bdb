from typing import Any

from priory._core.target import Evaluator

class NormalEvaluator(Evaluator):
    def __init__(self, summary: Any) -> None: ...

class LogStdEvaluator(NormalEvaluator): ...
