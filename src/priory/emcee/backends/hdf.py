"""The back end that keeps a chain in emcee's HDF5 format.

A run is a group. Its attributes are version, nwalkers, ndim, has_blobs, iteration and
random_state_0 to random_state_4. Its datasets are accepted, chain, log_prob and perhaps blobs, of
which only the first `iteration` rows count.
"""

import os
import tempfile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from priory._base.types import Array, FilePath
from priory.emcee.backends.backend import NOTHING_STORED, Backend, Steps, flattened, kept_rows

__all__ = ["HDFBackend", "TempHDFBackend", "does_hdf5_support_longdouble"]

_FORMAT = "3.1.6"  # the version of emcee that wrote files in this way
_RANDOM_STATE = "random_state_"


def _h5py() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("HDFBackend needs h5py: pip install 'priory[hdf]'") from error
    return h5py


def does_hdf5_support_longdouble() -> bool:
    """Return whether HDF5 keeps `numpy.longdouble` on this platform.

    Returns
    -------
    bool
    """
    with tempfile.TemporaryFile() as file, _h5py().File(file, "w") as archive:
        return bool(archive.create_dataset("x", (1,), np.longdouble).dtype == np.longdouble)


class HDFBackend(Backend):
    """Keeps a chain in an HDF5 file, which emcee can read and go on with. It needs h5py.

    Parameters
    ----------
    filename : str or path
    name : str
        The group that holds the run. A file may hold several.
    read_only : bool
    dtype : dtype, optional
        Of a new chain; by default float64.
    compression, compression_opts : optional
        As for `h5py.Group.create_dataset`.
    """

    def __init__(
        self,
        filename: FilePath,
        name: str = "mcmc",
        read_only: bool = False,
        dtype: DTypeLike | None = None,
        compression: Any = None,
        compression_opts: Any = None,
    ) -> None:
        _h5py()
        self.filename = filename
        self.name = name
        self.read_only = read_only
        self.dtype = np.float64 if dtype is None else dtype
        self.compression = compression
        self.compression_opts = compression_opts

    def open(self, mode: str = "r") -> Any:
        """Open the file.

        Parameters
        ----------
        mode : str
            One of h5py's. A back end that is `read_only` refuses any but ``"r"``.

        Returns
        -------
        h5py.File
            The caller must close it.
        """
        if self.read_only and mode != "r":
            raise RuntimeError(f"{self.filename} was opened with read_only=True")
        return _h5py().File(self.filename, mode)

    def _attribute(self, name: str) -> Any:
        with self.open() as file:
            return file[self.name].attrs[name]

    @property
    def initialized(self) -> bool:  # type: ignore[override]
        """Whether the file holds the run. A file that cannot be read raises, and is not reset."""
        if not os.path.exists(self.filename) or not os.path.getsize(self.filename):
            return False
        with self.open() as file:
            return self.name in file

    @property
    def shape(self) -> tuple[int, int]:
        """(nwalkers, ndim)."""
        with self.open() as file:
            return int(file[self.name].attrs["nwalkers"]), int(file[self.name].attrs["ndim"])

    @property
    def iteration(self) -> int:  # type: ignore[override]
        """The number of steps that it holds."""
        return int(self._attribute("iteration"))

    @property
    def accepted(self) -> Array:  # type: ignore[override]
        """How many of them each walker accepted."""
        with self.open() as file:
            return np.asarray(file[self.name]["accepted"])

    @property
    def random_state(self) -> list[Any] | None:
        """That of the sampler after the last step."""
        with self.open() as file:
            attributes = file[self.name].attrs
            parts = [attributes[k] for k in sorted(attributes) if k.startswith(_RANDOM_STATE)]
        return parts or None

    def has_blobs(self) -> bool:
        """Return whether it stores blobs.

        Returns
        -------
        bool
        """
        return bool(self._attribute("has_blobs"))

    def _new_dataset(self, group: Any, name: str, row: tuple[int, ...], dtype: DTypeLike) -> None:
        packing = {"compression": self.compression, "compression_opts": self.compression_opts}
        group.create_dataset(name, (0, *row), dtype, maxshape=(None, *row), **packing)

    def reset(self, nwalkers: int, ndim: int) -> None:
        """Discard this run, but no other in the file, and prepare for a chain of this shape.

        Parameters
        ----------
        nwalkers, ndim : int
            The numbers of walkers and of parameters.
        """
        with self.open("a") as file:
            if self.name in file:
                del file[self.name]
            group = file.create_group(self.name)
            sizes = {"nwalkers": nwalkers, "ndim": ndim, "iteration": 0}
            group.attrs.update(version=_FORMAT, has_blobs=False, **sizes)
            group["accepted"] = np.zeros(nwalkers)
            self._new_dataset(group, "chain", (nwalkers, ndim), self.dtype)
            self._new_dataset(group, "log_prob", (nwalkers,), self.dtype)

    def get_value(self, name: str, flat: bool = False, thin: int = 1, discard: int = 0) -> Any:
        """Read what is stored under a name.

        Parameters
        ----------
        name, flat, thin, discard
            As for `Backend.get_value`.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ...), or None if there are no blobs
        """
        if not (self.initialized and self.iteration):
            raise AttributeError(NOTHING_STORED)
        with self.open() as file:
            group = file[self.name]
            if name == "blobs" and not group.attrs["has_blobs"]:
                return None
            values = group[name][kept_rows(group.attrs["iteration"], thin, discard)]
        return flattened(values) if flat else values

    def grow(self, ngrow: int, blobs: Array | None) -> None:
        """Make room in the file for more steps.

        Parameters
        ----------
        ngrow, blobs
            As for `Backend.grow`.
        """
        self._check_blobs(blobs)
        with self.open("a") as file:
            group = file[self.name]
            names = ["chain", "log_prob"]
            if blobs is not None:
                kind = np.dtype((blobs.dtype, blobs.shape[1:]))  # a walker's blob is one entry
                if not group.attrs["has_blobs"]:
                    self._new_dataset(group, "blobs", blobs.shape[:1], kind)
                    group.attrs["has_blobs"] = True
                if (before := group["blobs"].dtype.shape) != kind.shape:
                    raise ValueError(f"each blob had shape {before}, and now has {kind.shape}")
                names.append("blobs")
            for name in names:
                group[name].resize(group.attrs["iteration"] + ngrow, axis=0)

    def _save_steps(self, steps: Steps) -> None:
        with self.open("a") as file:
            group = file[self.name]
            start = group.attrs["iteration"]
            rows = slice(start, start + len(steps.chain))
            group["chain"][rows] = steps.chain
            group["log_prob"][rows] = steps.log_prob
            if steps.blobs is not None:
                group["blobs"][rows] = steps.blobs
            group["accepted"][:] += steps.accepted.sum(axis=0)
            for index, part in enumerate(steps.random_state):
                group.attrs[f"{_RANDOM_STATE}{index}"] = part
            group.attrs["iteration"] = rows.stop


class TempHDFBackend:
    """A context that gives an `HDFBackend` in a temporary file.

    Parameters
    ----------
    dtype, compression, compression_opts : optional
        As for `HDFBackend`.
    """

    def __init__(
        self, dtype: DTypeLike | None = None, compression: Any = None, compression_opts: Any = None
    ) -> None:
        self._options = dtype, compression, compression_opts
        self.filename: str | None = None

    def __enter__(self) -> HDFBackend:
        self._folder = tempfile.TemporaryDirectory()
        self.filename = os.path.join(self._folder.name, "chain.h5")
        return HDFBackend(self.filename, "test", False, *self._options)

    def __exit__(self, *details: object) -> None:
        self._folder.cleanup()
