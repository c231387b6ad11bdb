"""Limits of floating point that several modules guard against."""

TINY = 1e-300  # stands for 0 in a divisor or under a logarithm; float64 ends near 1e-308
LARGEST_EXPONENT = 40  # that a network's output counts as under exp, as in `TileFunction.scale`
