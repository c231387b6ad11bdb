from numpy.random import Generator

from priory._base.types import Floats

def standard_normals(rng: Generator, shape: tuple[int, ...]) -> Floats: ...
