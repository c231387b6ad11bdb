from enum import IntEnum

from priory._base.types import Floats

class Function(IntEnum): ...

def at_each(function: int, a: Floats, b: Floats, c: Floats) -> Floats: ...
