"""What a fit leaves: networks with their draws, mixed equally (Wilson and Izmailov, 2020)."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory._base import storage
from priory._base.types import Array, Floats
from priory._base.validation import as_choice, as_count, as_positive
from priory._core.dispatch import kernel
from priory._estimators.encoding import Encoding
from priory._estimators.families import Family, Role
from priory._estimators.protocols import Header, PackedDraws
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture, Query

# A linearised network is evaluated this small a part of the way to each of an antithetic pair of
# draws. The mean of the two is then the output at the mode, and their difference its slope.
_LINEAR_STEP = 2.0**-16


@dataclass(frozen=True, eq=False)
class Member:
    """One network, its draws, and what its fit needs to go on."""

    architecture: Architecture
    draws: Floats  # (draws, weights)
    offsets: Floats  # (draws, outputs)
    precisions: Floats  # of the prior's groups
    step_size: float
    mode: Floats | None = None  # if it is linearised; then its draws are antithetic pairs

    def contents(self, name: str) -> tuple[Header, dict[str, Array]]:
        header = {**dataclasses.asdict(self.architecture), "step_size": self.step_size}
        header["n_groups"] = len(self.precisions)
        header["is_linearised"] = self.mode is not None
        arrays = {key: getattr(self, key) for key in ("draws", "offsets", "precisions", "mode")}
        return header, {f"{name}/{key}": a for key, a in arrays.items() if a is not None}

    @classmethod
    def restore(
        cls, archive: storage.Archive, name: str, header: Header, encoding: Encoding, family: Family
    ) -> "Member":
        hidden = tuple(as_count("a layer's width", width) for width in header["hidden"])
        n_learnt = len(family.outputs) - family.count(Role.TAILS)
        n_varying = as_count("n_varying", header["n_varying"], maximum=n_learnt)
        architecture = Architecture(
            encoding.n_dense,
            len(encoding.features) - encoding.n_dense,
            hidden,
            as_choice("activation", header["activation"], ("tanh", "relu")),
            as_count("n_linear", header["n_linear"], 1 if hidden else n_varying, n_varying),
            n_varying,
            n_learnt - n_varying,
        )
        draws = archive.array(f"{name}/draws", (None, architecture.n_weights))
        offsets = archive.array(f"{name}/offsets", (len(draws), len(family.outputs)))
        is_known = np.any(np.isclose(offsets[:, None], family.tail_offsets()).all(axis=2), axis=1)
        if len(draws) == 0 or len(draws) % 2 or not is_known.all():
            raise ValueError("its draws do not suit its likelihood")
        precisions = archive.array(f"{name}/precisions", (header["n_groups"],))
        mode = archive.array(f"{name}/mode", draws.shape[1:]) if header["is_linearised"] else None
        step_size = as_positive("step_size", header["step_size"])
        return cls(architecture, draws, offsets, precisions, step_size, mode)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """All the draws of a fit, member after member."""

    family: Family
    members: list[Member]
    shift: float = 0.0  # of the first output; see calibration.py

    @cached_property
    def n_draws(self) -> int:
        return sum(len(member.draws) for member in self.members)

    @property
    def is_linearised(self) -> bool:
        return self.members[0].mode is not None

    @cached_property
    def _packed(self) -> list[tuple[PackedDraws, int]]:
        """Each member's draws as the kernel holds them, and its first draw among all."""
        packed = []
        first = 0
        for member in self.members:
            draws = member.draws
            if member.mode is not None:
                draws = member.mode + _LINEAR_STEP * (draws - member.mode)
            packed.append((kernel("predictive").Draws(member.architecture, draws), first))
            first += len(draws)
        return packed

    @cached_property
    def constant_outputs(self) -> Floats:
        """What each draw adds to every row's outputs, as (outputs, draws, 1)."""
        offsets = np.concatenate([member.offsets for member in self.members])
        constants = np.concatenate([m.draws[:, m.architecture.constants] for m in self.members])
        offsets[:, 0] += self.shift
        first = self.members[0].architecture.n_varying
        offsets[:, first : first + constants.shape[1]] += constants
        return np.ascontiguousarray(offsets.T[..., None])

    def outputs(self, query: Query) -> Floats:
        """Return (outputs, draws, rows)."""
        outputs = np.zeros((len(self.constant_outputs), self.n_draws, len(query.dense)))
        for draws, first in self._packed:
            draws.fill(query, outputs, first)
        if self.is_linearised:
            ahead, behind = outputs[:, ::2], outputs[:, 1::2]
            middle = (ahead + behind) / 2
            change = (ahead - behind) / (2 * _LINEAR_STEP)
            ahead[:] = middle + change
            behind[:] = middle - change
        outputs += self.constant_outputs
        return outputs

    def outputs_on(self, data: TrainingData) -> Floats:
        return self.outputs(data.inputs.as_query(self.n_draws))

    def __getstate__(self) -> dict[str, object]:
        return {"family": self.family, "members": self.members, "shift": self.shift}
