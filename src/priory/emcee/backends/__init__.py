"""Where a sampler keeps its chain: in memory, or in an HDF5 file."""

from importlib.util import find_spec as _find_spec

from priory.emcee.backends.backend import Backend
from priory.emcee.backends.hdf import HDFBackend, TempHDFBackend

__all__ = ["Backend", "HDFBackend", "TempHDFBackend", "get_test_backends"]


def get_test_backends() -> list[type]:
    """Return the classes of back end that can be used here with no arguments, as contexts.

    Returns
    -------
    list of type
        `Backend`, and `TempHDFBackend` if h5py is installed.
    """
    return [Backend, TempHDFBackend] if _find_spec("h5py") else [Backend]
