"""Turns a table into a network's standardised inputs, from a plain record of how."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from priory._base import storage
from priory._base.limits import MAX_LEVELS, check_memory
from priory._base.types import Array, Floats
from priory._estimators.cells import Column, as_categories, as_floats, is_categorical

FARTHEST = 1e6  # standard deviations; beyond this float32 would overflow, and nothing is learnt


def centre_and_scale(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, which is 0 for a constant, ignoring NaN.

    A value more than three times the width of the central 90% from it counts as being only that
    far, so that one wild cell cannot flatten the rest.
    """
    centre, scale = np.zeros((2, values.shape[1]))
    size = np.ones_like(centre)
    tamed = np.zeros_like(values)
    for j in np.flatnonzero(~np.isnan(values).all(axis=0)):
        low, high = np.nanquantile(values[:, j] / 16, [0.05, 0.95], method="nearest")
        reach = 3 * (high - low) or np.inf
        column = np.clip(values[:, j] / 16, low - reach, high + reach)
        size[j] = np.nanmax(np.abs(column)) or 1  # so that squares neither overflow nor vanish
        tamed[:, j] = column / size[j]
    scaler = StandardScaler(copy=False).fit(tamed, sample_weight=weights)
    scale = np.sqrt(np.maximum(scaler.var_, 0))
    return 16 * size * scaler.mean_, 16 * size * np.where(scale > 1e-14, scale, 0)


@dataclass(frozen=True, eq=False)
class Encoding:
    """A number gives one input, and a second if it was ever missing; a category, one a level.

    An input is (raw - centre) / scale. It is 0, the training mean, if its scale is 0, its number
    missing, or its category unknown.
    """

    levels: list[list[str] | None]  # for each column; None for a number
    flagged: list[bool]
    centre: Floats  # for each input
    scale: Floats

    @classmethod
    def learn(cls, columns: list[Column], weights: Floats) -> "Encoding":
        """Rows of zero weight must be readable, and otherwise have no effect."""
        kept = weights > 0
        levels: list[list[str] | None] = []
        for column in columns:
            if is_categorical(column):
                seen, counts = np.unique(as_categories(column)[kept], return_counts=True)
                levels.append(sorted(seen[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]))
            else:
                levels.append(None)
        flagged = [
            names is None and bool(np.isnan(as_floats(column)[kept]).any())
            for column, names in zip(columns, levels, strict=True)
        ]
        draft = cls(levels, flagged, np.zeros(0), np.zeros(0))
        centre, scale = centre_and_scale(draft._raw(columns)[kept], weights[kept])
        for j, names in enumerate(levels):
            if names is not None:  # a category's inputs together vary as much as one number
                scale[draft.source == j] = np.linalg.norm(scale[draft.source == j])
        return cls(levels, flagged, centre, scale)

    @cached_property
    def source(self) -> Array:
        """The column that each input comes from."""
        widths = [
            1 + flag if names is None else len(names)
            for names, flag in zip(self.levels, self.flagged, strict=True)
        ]
        return np.repeat(np.arange(len(widths)), widths)

    def _raw(self, columns: list[Column]) -> Floats:
        shape = len(columns[0].values), len(self.source)
        check_memory(32 * shape[0] * shape[1], "the encoded table", "use fewer rows or categories")
        raw, at = np.empty(shape, order="F"), 0
        for column, names, flag in zip(columns, self.levels, self.flagged, strict=True):
            if names is None:
                values = as_floats(column)
                block = np.column_stack([values, np.isnan(values)]) if flag else values[:, None]
            else:
                encoder = OneHotEncoder(
                    categories=[names], handle_unknown="ignore", sparse_output=False
                ).set_output(transform="default")
                block = encoder.fit_transform(as_categories(column)[:, None])
                block[~block.any(axis=1)] = np.nan
            raw[:, at : at + block.shape[1]] = block
            at += block.shape[1]
        return raw

    def apply(self, columns: list[Column]) -> Floats:
        """Return the inputs, as (rows, inputs)."""
        inputs = self._raw(columns)
        with np.errstate(all="ignore"):
            inputs -= self.centre
            inputs /= np.where(self.scale > 0, self.scale, np.nan)
        inputs[np.isnan(inputs)] = 0
        return np.clip(inputs, -FARTHEST, FARTHEST, out=np.empty(inputs.shape))

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"levels": self.levels, "flagged": self.flagged}
        return header, {"input_centre": self.centre, "input_scale": self.scale}

    @classmethod
    def restore(cls, archive: storage.Archive) -> "Encoding":
        encoding = cls(
            [
                None if names is None else list(map(str, names))
                for names in archive.header["levels"]
            ],
            list(map(bool, archive.header["flagged"])),
            archive.array("input_centre", (None,)),
            archive.array("input_scale", (None,)),
        )
        if not len(encoding.source) == len(encoding.centre) == len(encoding.scale):
            raise ValueError("its columns do not match their scales")
        return encoding
