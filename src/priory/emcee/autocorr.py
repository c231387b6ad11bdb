"""The integrated autocorrelation time of a chain."""

import logging
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._base.types import Floats

__all__ = ["AutocorrError", "auto_window", "function_1d", "integrated_time", "next_pow_two"]


class AutocorrError(Exception):
    """The chain is too short for its autocorrelation time to be trusted.

    Parameters
    ----------
    tau : ndarray of shape (ndim,)
        The estimate, all the same. It is kept as the attribute `tau`.
    *args
        The message.
    """

    def __init__(self, tau: Floats, *args: Any) -> None:
        super().__init__(*args)
        self.tau = tau

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tau, *self.args)


def next_pow_two(n: int) -> int:
    """Return the least power of two that is at least `n`.

    Parameters
    ----------
    n : int

    Returns
    -------
    int
        1 for any `n` below 2.
    """
    return 1 << max(int(n) - 1, 0).bit_length()


def auto_window(taus: Floats, c: float) -> int:
    """Return the first lag that is at least `c` times the estimate up to it (Sokal, 1997).

    Parameters
    ----------
    taus : ndarray of shape (lags,)
        The autocorrelation time, as estimated from the lags up to each.
    c : float
        The multiple.

    Returns
    -------
    int
        An index into `taus`. It is 0 if every lag is too short, and the last if none is.
    """
    is_short = np.arange(len(taus)) < c * taus
    return int(np.argmin(is_short)) if is_short.any() else len(taus) - 1


def _mean_autocorrelation(series: Floats) -> Floats:
    """Return that of the rows of (count, steps)."""
    from scipy import fft

    steps = series.shape[1]
    length = fft.next_fast_len(2 * steps, real=True)
    centred = series - series.mean(axis=1, keepdims=True)
    spectra = fft.rfft(centred, length)
    weights = 1 / (len(series) * np.einsum("ij,ij->i", centred, centred))
    power = weights @ (spectra.real**2 + spectra.imag**2)
    return np.asarray(fft.irfft(power, length)[:steps])


def function_1d(x: ArrayLike) -> Floats:
    """Estimate the autocorrelation of one series at every lag.

    Parameters
    ----------
    x : array_like of shape (steps,)

    Returns
    -------
    ndarray of shape (steps,)
        It starts at 1.
    """
    series = np.atleast_1d(np.asarray(x, float))
    if series.ndim != 1:
        raise ValueError(f"x must be one series, and has shape {series.shape}")
    return _mean_autocorrelation(series[None])


def integrated_time(
    x: ArrayLike, c: float = 5, tol: float = 50, quiet: bool = False, has_walkers: bool = True
) -> Floats:
    """Estimate how many steps make one independent draw, from the walkers' mean autocorrelation.

    Parameters
    ----------
    x : array_like of shape (steps,), (steps, nwalkers) or (steps, nwalkers, ndim)
    c : float
        The autocorrelation is summed up to this many times the estimate.
    tol : float
        The chain must be this many times as long as the estimate.
    quiet : bool
        Whether a chain that is too short only logs a warning.
    has_walkers : bool
        If False, the second of two axes is the parameters.

    Returns
    -------
    ndarray of shape (ndim,)

    Raises
    ------
    AutocorrError

    Examples
    --------
    >>> integrated_time(np.random.default_rng(0).normal(size=(5000, 8))).round()
    array([1.])
    """
    chain = np.atleast_1d(np.asarray(x, float))
    if chain.ndim > 3:
        raise ValueError(f"x has shape {chain.shape}, and may have at most three axes")
    if chain.ndim < 3:
        chain = chain.reshape((len(chain), -1, 1) if has_walkers else (len(chain), 1, -1))
    estimates = []
    for series in chain.T:
        taus = 2 * np.cumsum(_mean_autocorrelation(np.ascontiguousarray(series))) - 1
        estimates.append(taus[auto_window(taus, c)])
    tau = np.array(estimates)
    if n_short := np.count_nonzero(tol * tau > len(chain)):
        message = (
            f"a chain of {len(chain)} steps is under {tol} times the autocorrelation time of "
            f"{n_short} of its parameters, so the estimate may be too low; run it for longer. "
            f"tau: {tau}"
        )
        if not quiet:
            raise AutocorrError(tau, message)
        logging.getLogger(__name__).warning(message)
    return tau
