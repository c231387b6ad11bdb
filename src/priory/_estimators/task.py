"""What either method is given for each network."""

from typing import NamedTuple

import numpy as np

from priory._estimators.ensemble import Member
from priory._estimators.families import Family
from priory._estimators.recipe import Design
from priory._estimators.training import TrainingData
from priory._models.table_network import PackedRows


class Task(NamedTuple):
    design: Design
    family: Family
    data: TrainingData
    rows: PackedRows
    rng: np.random.Generator
    past: Member | None = None  # to continue from
