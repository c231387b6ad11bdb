"""The back end that keeps a chain in memory."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from priory._base.limits import check_memory
from priory._base.types import Array, Floats
from priory.emcee.autocorr import integrated_time
from priory.emcee.state import State

__all__ = ["Backend"]

NOTHING_STORED = "there is no chain yet; run the sampler first, with store=True"


class Steps(NamedTuple):
    """Steps to be stored, along the first axis of each array."""

    chain: Array
    log_prob: Array
    blobs: Array | None
    accepted: Array
    random_state: Any  # after the last of them


def kept_rows(iteration: int, thin: int, discard: int) -> slice:
    return slice(discard + thin - 1, iteration, thin)


def flattened(values: Array) -> Array:
    return values.reshape(len(values) * values.shape[1], *values.shape[2:])


class Backend:
    """Keeps a chain in memory.

    Parameters
    ----------
    dtype : dtype, optional
        Of the positions and log probabilities; by default float64.

    Attributes
    ----------
    iteration : int
        The number of steps that it holds.
    accepted : ndarray of shape (nwalkers,)
        How many of them each walker accepted.
    """

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        self.dtype = np.float64 if dtype is None else dtype
        self.initialized = False

    def reset(self, nwalkers: int, ndim: int) -> None:
        """Discard the chain, and prepare for one of this shape.

        Parameters
        ----------
        nwalkers, ndim : int
            The numbers of walkers and of parameters.
        """
        self.nwalkers = int(nwalkers)
        self.ndim = int(ndim)
        self.iteration = 0
        self.accepted = np.zeros(self.nwalkers, self.dtype)
        self.chain = np.empty((0, self.nwalkers, self.ndim), self.dtype)
        self.log_prob = np.empty((0, self.nwalkers), self.dtype)
        self.blobs: Any = None
        self.random_state: Any = None
        self.initialized = True

    @property
    def shape(self) -> tuple[int, int]:
        """(nwalkers, ndim)."""
        return self.nwalkers, self.ndim

    def has_blobs(self) -> bool:
        """Return whether it stores blobs.

        Returns
        -------
        bool
        """
        return self.blobs is not None

    def get_value(self, name: str, flat: bool = False, thin: int = 1, discard: int = 0) -> Any:
        """Return what is stored under a name.

        Parameters
        ----------
        name : {"chain", "log_prob", "blobs"}
        flat : bool
            Whether to join the axes of the steps and the walkers.
        thin : int
            Keep the last of every so many steps.
        discard : int
            The steps to leave out at the start.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ...), or None if there are no blobs

        Raises
        ------
        AttributeError
            If nothing has been stored.
        """
        if not (self.initialized and self.iteration):
            raise AttributeError(NOTHING_STORED)
        if (values := getattr(self, name)) is None:
            return None
        values = values[kept_rows(self.iteration, thin, discard)]
        return flattened(values) if flat else values

    def get_chain(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Floats:
        """Return the stored positions.

        Parameters
        ----------
        flat : bool
            Whether to join the axes of the steps and the walkers.
        thin : int
            Keep the last of every so many steps.
        discard : int
            The steps to leave out at the start.
        **kwargs
            For the `get_value` of a subclass that takes more. This class takes none.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ndim), or (steps * nwalkers, ndim) if `flat`
        """
        return self.get_value("chain", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_log_prob(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Floats:
        """Return the log probability of each stored position.

        Parameters
        ----------
        flat, thin, discard, **kwargs
            As for `get_chain`.

        Returns
        -------
        ndarray of shape (steps, nwalkers), or (steps * nwalkers,) if `flat`
        """
        return self.get_value("log_prob", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_blobs(
        self, *, flat: bool = False, thin: int = 1, discard: int = 0, **kwargs: Any
    ) -> Any:
        """Return the blobs of each stored position.

        Parameters
        ----------
        flat, thin, discard, **kwargs
            As for `get_chain`.

        Returns
        -------
        ndarray of shape (steps, nwalkers, ...), or (steps * nwalkers, ...) if `flat`
            None if the function returns no blobs.
        """
        return self.get_value("blobs", flat=flat, thin=thin, discard=discard, **kwargs)

    def get_last_sample(self) -> State:
        """Return the state after the last step that was stored.

        Returns
        -------
        State
            With its log probabilities, its blobs and the state of the random numbers.
        """
        if not (self.initialized and self.iteration):
            raise AttributeError(NOTHING_STORED)
        names = ("chain", "log_prob", "blobs")
        skipped = self.iteration - 1
        coords, log_prob, blobs = (self.get_value(name, discard=skipped) for name in names)
        return State(coords[0], log_prob[0], None if blobs is None else blobs[0], self.random_state)

    def get_autocorr_time(
        self,
        discard: int = 0,
        thin: int = 1,
        *,
        c: float = 5,
        tol: float = 50,
        quiet: bool = False,
        has_walkers: bool = True,
    ) -> Floats:
        """Return each parameter's autocorrelation time.

        Parameters
        ----------
        discard, thin : int
            As for `get_chain`.
        c, tol, quiet
            As for `autocorr.integrated_time`.
        has_walkers : bool
            Accepted, and of no effect: a stored chain always has an axis for its walkers.

        Returns
        -------
        ndarray of shape (ndim,)
            In stored steps, whatever `thin` is.
        """
        chain = self.get_chain(discard=discard, thin=thin)
        return thin * integrated_time(chain, c, tol, quiet, has_walkers)

    def _check_blobs(self, blobs: Array | None) -> None:
        has_blobs = self.has_blobs()
        if has_blobs != (blobs is not None) and (has_blobs or self.iteration):
            before, now = ("has", "none") if has_blobs else ("has no", "some")
            raise ValueError(f"the stored chain {before} blobs, and the function returns {now}")

    def grow(self, ngrow: int, blobs: Array | None) -> None:
        """Make room for more steps.

        Parameters
        ----------
        ngrow : int
            How many, beyond those that are stored.
        blobs : ndarray of shape (nwalkers, ...), or None
            Those of one step, which give the shape and dtype of the rest.
        """
        self._check_blobs(blobs)
        length = self.iteration + ngrow
        size = length * self.nwalkers * (self.ndim + 1) * self.chain.itemsize
        check_memory(size, f"a chain of {length:,} steps", "pass thin_by=, or use an HDFBackend")
        if blobs is not None:
            if self.blobs is None:
                self.blobs = np.empty((0, *blobs.shape), blobs.dtype)
            if self.blobs.shape[1:] != blobs.shape:
                raise ValueError(f"the blobs had shape {self.blobs.shape[1:]}, now {blobs.shape}")
            self.blobs = _lengthened(self.blobs, length, np.result_type(self.blobs, blobs))
        self.chain = _lengthened(self.chain, length, self.dtype)
        self.log_prob = _lengthened(self.log_prob, length, self.dtype)

    def save_step(self, state: State, accepted: Array) -> None:
        """Store one step, for which `grow` has made room.

        Parameters
        ----------
        state : State
            The ensemble after the step.
        accepted : ndarray of bool, of shape (nwalkers,)
            Which walkers moved.
        """
        self._check_blobs(state.blobs)
        nwalkers, ndim = self.shape
        wanted = (nwalkers, ndim), (nwalkers,), (nwalkers,)
        if (found := (state.coords.shape, state.log_prob.shape, accepted.shape)) != wanted:
            raise ValueError(f"coords, log_prob and accepted must be {wanted}, and are {found}")
        if state.blobs is not None and len(state.blobs) != nwalkers:
            raise ValueError(f"there are {len(state.blobs)} blobs for {nwalkers} walkers")
        blobs = None if state.blobs is None else state.blobs[None]
        rows = state.coords[None], state.log_prob[None], blobs, accepted[None]
        self._save_steps(Steps(*rows, state.random_state))

    def _save_steps(self, steps: Steps) -> None:
        """`iteration` changes last, so that Ctrl-C leaves whole steps."""
        rows = slice(self.iteration, self.iteration + len(steps.chain))
        self.chain[rows] = steps.chain
        self.log_prob[rows] = steps.log_prob
        if steps.blobs is not None:
            self.blobs[rows] = steps.blobs
        accepted = self.accepted + steps.accepted.sum(axis=0)
        self.accepted, self.random_state, self.iteration = accepted, steps.random_state, rows.stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        pass


def _lengthened(values: Array, length: int, dtype: DTypeLike) -> Array:
    longer = np.empty((length, *values.shape[1:]), dtype)
    longer[: len(values)] = values[:length]
    return longer
