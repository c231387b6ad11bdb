"""Loops."""

from priory.pytensor.scan.basic import scan
from priory.pytensor.scan.utils import until
from priory.pytensor.scan.views import foldl, foldr, map, reduce

__all__ = ["foldl", "foldr", "map", "reduce", "scan", "until"]
