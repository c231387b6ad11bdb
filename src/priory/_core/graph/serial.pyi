from collections.abc import Mapping

from priory._base.types import Floats

Function: Mapping[str, int]  # an enum, by name

def at_each(function: int, a: Floats, b: Floats, c: Floats) -> Floats: ...
