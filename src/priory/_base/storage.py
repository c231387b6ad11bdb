"""The file format: a .npz of plain arrays and one JSON header. docs/saving.md describes it."""

import errno
import json
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from priory._base.parameters import Bounds, Layout, SimplexRows
from priory._base.types import Array, FilePath
from priory._base.validation import as_count

FORMAT_VERSION = 2
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def write(
    path: FilePath, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write a file under exactly this name. Any old file stays whole until the new one is.

    The new file takes the old one's permissions.

    A `header` that was read from a file keeps that file's version.
    """
    text = json.dumps({"format": "priory", "version": FORMAT_VERSION, "kind": kind, **header})
    contents: dict[str, Any] = {"header": np.array(text), **arrays}
    path = os.path.realpath(path)
    old = os.stat(path).st_mode if os.path.exists(path) else None
    # Renaming would replace a file that may not be written. The bits are for root, who may.
    if old is not None and not (os.access(path, os.W_OK) and old & _ANYONE_WRITES):
        raise PermissionError(errno.EACCES, "the file is read-only", path)
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open(partial, "xb") as file:
            if old is not None:
                os.chmod(partial, stat.S_IMODE(old))
            np.savez(file, **contents)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


@dataclass(frozen=True)
class Archive:
    """The contents of a file, not yet trusted."""

    header: dict[str, Any]
    arrays: dict[str, Array]

    def array(
        self,
        name: str,
        shape: tuple[int | None, ...],
        dtype: DTypeLike = np.float64,
        finite: bool = True,
    ) -> Array:
        """Return an array if it has this type and shape, where None is any length."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits or not np.can_cast(array.dtype, dtype, "equiv"):
            raise ValueError(
                f"{name} is {array.dtype} of shape {array.shape}, "
                f"not {np.dtype(dtype)} of shape {shape}"
            )
        if np.isnan(array).any() or (finite and np.isinf(array).any()):
            raise ValueError(f"{name} has values that are not finite")
        return np.require(array, dtype, "C")

    def layout(self) -> Layout:
        """Return the layout that `layout_entry` recorded."""
        return Layout(
            {
                str(name): tuple(as_count("a length", length, 0) for length in shape)
                for name, shape in self.header["parameters"]
            }
        )

    def bounds(self, ndim: int) -> Bounds:
        """Return the bounds of a Laplace fit."""
        lower, upper = (self.array(end, (ndim,), finite=False) for end in ("lower", "upper"))
        if not (lower < upper).all():
            raise ValueError("a lower bound is not below its upper bound")
        simplices = []
        end = 0
        for start, n_rows, length in self.header.get("simplices", ()):
            rows = SimplexRows(
                as_count("a simplex's start", start, end),
                as_count("a simplex's rows", n_rows),
                as_count("a simplex's length", length, 2),
            )
            end = as_count("a simplex's end", rows.entries.stop, maximum=ndim)
            if lower[rows.entries].any():
                raise ValueError("a simplex has a lower bound that is not 0")
            simplices.append(rows)
        return Bounds(lower, upper, tuple(simplices))


def layout_entry(layout: Layout) -> dict[str, Any]:
    """Return the header's record of the parameters' names and shapes."""
    return {"parameters": list(layout.shapes.items())}


def read(path: FilePath) -> Archive:
    """Read a whole file. The zip checksums catch damage."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as contents:
                arrays = dict(contents)
            header = json.loads(arrays.pop("header").item())
            known = header["format"] == "priory"
            version = as_count("version", header["version"])
        except Exception as error:  # zipfile, zlib, NumPy and json each have their own
            raise ValueError(f"{path} is damaged, or is not a priory file: {error!r}") from error
    if not known:
        raise ValueError(f"{path} is not a priory file")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this priory reads up to {FORMAT_VERSION}; "
            "upgrade priory"
        )
    return Archive(header, arrays)
