"""The layers of equal area that cover a density, for Marsaglia and Tsang's (2000) sampler."""

import math

import numpy as np

_TAIL = 3.6541528853610088  # with this edge, the last of 256 layers ends exactly at the peak
_EXPONENTIAL_TAIL = 7.69711747013105  # likewise


def _edges() -> list[float]:
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]  # the bottom layer is widened to stand for the tail too
    while len(edges) < 256:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return [*edges, 0.0]


def _exponential_edges() -> list[float]:
    height = math.exp(-_EXPONENTIAL_TAIL)
    area = (_EXPONENTIAL_TAIL + 1) * height
    edges = [area / height, _EXPONENTIAL_TAIL]
    while len(edges) < 256:
        height += area / edges[-1]
        edges.append(-math.log(height))
    return [*edges, 0.0]


# Layer k is as wide as EDGES[k], and wholly under the density as far as EDGES[k + 1].
EDGES = np.array(_edges())
EXPONENTIAL_EDGES = np.array(_exponential_edges())
