"""Laplace's method: a Gaussian at the mode, with the curvature found there.

For networks this is MacKay's (1992), with the Gauss-Newton matrix of Schraudolph (2002).
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import as_target
from priory._base import storage
from priory._base.alerts import ConvergenceWarning, warn
from priory._base.limits import check_dense, check_memory
from priory._base.parameters import Bounds, Layout
from priory._base.target import Target
from priory._base.threads import thread_count
from priory._base.types import FilePath, Floats, Seed
from priory._base.validation import as_choice, as_count, as_generator
from priory._inference.differences import differenced_hessian
from priory._inference.importance import describe_misfit
from priory._inference.optimize import search

CURVATURES = ("auto", "gauss_newton", "hessian", "layerwise")
# About the relative error of a Hessian from differences: of the gradient, and of the value.
_GRADIENT_HESSIAN_ERROR = 1e-10
VALUE_HESSIAN_ERROR = 1e-7
_NEWTON_STEPS = 2  # after the search for the mode
_NEWTON_GAIN = 0.1  # a step is kept if it leaves less than this share of the gradient
_NEWTON_LOSS = 1e-12  # and lowers the log density by less than this share, which allows rounding


class LaplaceFit:
    """A Gaussian approximation of a target, as `laplace` returns it.

    For a bounded target, `mean` and `covariance` are on the unconstrained scale and `sample` maps
    back to the user's. On that scale a simplex has one entry less.

    `laplace` and `load` make these. The parameters `mean`, `log_evidence`, `curvature` and
    `converged` are also attributes.

    Parameters
    ----------
    mean : ndarray of shape (ndim,)
        The mode.
    root : ndarray of shape (ndim, ndim)
        Upper triangular; the covariance is ``root.T @ root``.
    log_evidence : float
        The log integral of the target's density under this approximation.
    curvature : str
        The kind that was used.
    converged : bool
        Whether the search for the mode did.
    layout, bounds
        The target's own records of its parameters' names and shapes, and of their bounds.
    """

    def __init__(
        self,
        mean: Floats,
        root: Floats,
        log_evidence: float,
        curvature: str,
        converged: bool,
        layout: Layout,
        bounds: Bounds,
    ) -> None:
        self.mean = mean
        self.log_evidence = log_evidence
        self.curvature = curvature
        self.converged = converged
        self._root = root  # upper triangular; the covariance is root.T @ root
        self._layout = layout
        self._bounds = bounds

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column of `sample`."""
        return self._layout.names

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the curvature, of shape (ndim, ndim)."""
        return self._root.T @ self._root

    def sample(self, draws: int = 1000, rng: Seed = None) -> Floats:
        """Draw independently from the Gaussian.

        Parameters
        ----------
        draws : int
            How many.
        rng : int or Generator, optional

        Returns
        -------
        ndarray of shape (draws, ndim)
            On the user's scale.

        Examples
        --------
        >>> laplace(lambda x: -x @ x, initial=[1.0, 1.0]).sample(5, rng=0).shape
        (5, 2)
        """
        shape = as_count("draws", draws), len(self.mean)
        check_memory(16 * math.prod(shape), "the draws", "ask for fewer")
        noise = as_generator(rng).standard_normal(shape)
        return self._bounds.to_user_scale(self.mean + noise @ self._root)

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `priory.load` reads.

        Parameters
        ----------
        path : str or path
            No suffix is added. A file that is there is replaced once the new one is whole.

        Raises
        ------
        ValueError
            If a parameter has a transform other than an interval's or a simplex's.
        """
        if self._bounds.mapped:
            name = self._layout.names[self._bounds.mapped[0].start]
            raise ValueError(f"a file cannot hold the transform of {name}; pickle this fit instead")
        header = {
            "log_evidence": self.log_evidence,
            "curvature": self.curvature,
            "converged": self.converged,
            "simplices": self._bounds.simplices,
            **storage.layout_entry(self._layout),
        }
        lower, upper = self._bounds.lower, self._bounds.upper
        arrays = {"mean": self.mean, "root": self._root, "lower": lower, "upper": upper}
        storage.write(path, "laplace", header, arrays)

    @classmethod
    def _restore(cls, archive: storage.Archive) -> "LaplaceFit":
        layout = archive.layout()
        header = archive.header
        bounds = archive.bounds(layout.ndim)
        vector = (int(bounds.is_free.sum()),)
        return cls(
            archive.array("mean", vector),
            archive.array("root", vector * 2),
            float(header["log_evidence"]),
            as_choice("curvature", header["curvature"], CURVATURES[1:]),
            bool(header["converged"]),
            layout,
            bounds,
        )

    def __repr__(self) -> str:
        return (
            f"<LaplaceFit of {self._layout.ndim} parameters, curvature={self.curvature!r}, "
            f"log_evidence={self.log_evidence:.6g}>"
        )


def covariance_root(curvature: Floats, noise: float = 0.0) -> Floats | None:
    """Return the upper triangular R with R'R = inverse(curvature), or None if there is none.

    A curvature whose entries have relative error `noise` must be definite by more than that.
    """
    if not (np.isfinite(curvature).all() and (curvature.diagonal() > 0).all()):
        return None
    scales = 1 / np.sqrt(curvature.diagonal())
    try:
        # Factoring in reverse order gives curvature = U U' with U upper triangular.
        upper = np.linalg.cholesky((curvature * scales * scales[:, None])[::-1, ::-1])[::-1, ::-1]
    except np.linalg.LinAlgError:
        return None
    if upper.diagonal().min() ** 2 <= noise:
        return None
    return np.ascontiguousarray(np.linalg.inv(upper) * scales)


def _root_at(target: Target, mode: Floats, kind: str, n_threads: int) -> Floats:
    if target._fisher is not None and kind == "gauss_newton":
        with np.errstate(all="ignore"):
            root = covariance_root(target._fisher(mode, n_threads))
        if root is None:
            raise ValueError(
                "the curvature is singular to working precision; standardise the data, or raise "
                "prior_precision"
            )
        return root
    matrix = -differenced_hessian(target, target._smooth_at(mode)._free_evaluator(), mode)
    if kind == "layerwise":
        whole = matrix
        matrix = np.zeros_like(matrix)
        for block in target._free_layout.slices.values():
            matrix[block, block] = whole[block, block]
    error = _GRADIENT_HESSIAN_ERROR if target._has_gradient else VALUE_HESSIAN_ERROR
    root = covariance_root(matrix, error)
    if root is None:
        others = '"gauss_newton"' + (' or "layerwise"' if kind == "hessian" else "")
        way_out = f"use curvature={others}" if target._fisher else "use metropolis or nuts"
        raise ValueError(
            f'the "{kind}" curvature at the mode is not positive definite, so no Gaussian fits '
            f"there: the density is flat, or bends upward, in some direction; {way_out}"
        )
    return root


def _newton_refined(target: Target, mode: Floats, root: Floats) -> tuple[Floats, float]:
    """Take Newton steps, which gain the digits that comparing values cannot see."""
    evaluator = target._free_evaluator()
    if not target._has_gradient:
        return mode, evaluator.log_density(mode)
    value, gradient = evaluator.value_and_gradient(mode)
    for _ in range(_NEWTON_STEPS):
        moved = mode + (root @ gradient) @ root
        new_value, new_gradient = evaluator.value_and_gradient(moved)
        old_slope, new_slope = np.linalg.norm(root @ gradient), np.linalg.norm(root @ new_gradient)
        is_flatter = new_slope < _NEWTON_GAIN * old_slope
        if not (is_flatter and new_value > value - _NEWTON_LOSS * abs(value)):
            break
        mode, value, gradient = moved, new_value, new_gradient
    return mode, value


def laplace(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
    curvature: str = "auto",
    n_starts: int | None = None,
    n_jobs: int | None = None,
    rng: Seed = None,
    **density_options: Any,
) -> LaplaceFit:
    """Find the mode, and fit a Gaussian there.

    A bounded target is fitted on its unconstrained scale, with the Jacobian. Unless the target is a
    network, the Gaussian is compared with the density by importance weights, and a
    `ConvergenceWarning` says if it is far off.

    Parameters
    ----------
    target, initial
        As for `find_map`.
    curvature : {"auto", "gauss_newton", "hessian", "layerwise"}
        ``"gauss_newton"`` uses the likelihood's Fisher information and is always positive definite;
        ``"auto"`` chooses it for networks. ``"hessian"`` is the whole Hessian, by differences, and
        the choice for other targets. ``"layerwise"`` drops the terms between layers, or between
        named blocks.
    n_starts, n_jobs, rng
        As for `find_map`.
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    LaplaceFit
        With the `mean`, the `covariance` and the `log_evidence`.

    Examples
    --------
    >>> fit = laplace(lambda x: -2 * (x[0] - 3) ** 2, initial=[0.0])
    >>> fit.mean.round(4), fit.covariance.round(4)
    (array([3.]), array([[0.25]]))
    """
    target = as_target(target, initial, density_options)._precise()
    fit = unchecked_laplace(target, initial, curvature, n_starts, n_jobs, rng)
    if target._fisher is None and (fault := describe_misfit(target, fit.mean, fit._root)):
        warn(
            f"the Gaussian is far from the density: {fault}. The mode may be a kink or lie at an "
            "edge, or the density be skewed or heavy in its tails; use priory.sample",
            ConvergenceWarning,
        )
    return fit


def unchecked_laplace(
    target: Target,
    initial: ArrayLike | None,
    curvature: str,
    n_starts: int | None,
    n_jobs: int | None,
    rng: Seed,
) -> LaplaceFit:
    """As `laplace`, for a caller that will correct the Gaussian itself."""
    target = target._precise()
    kind = as_choice("curvature", curvature, CURVATURES)
    if kind == "auto":
        kind = "hessian" if target._fisher is None else "gauss_newton"
    if kind == "gauss_newton" and target._fisher is None:
        raise ValueError('curvature="gauss_newton" needs a network; use curvature="hessian"')
    check_dense(target._free_ndim, "laplace", "use a smaller model, or nuts")
    n_threads = thread_count(n_jobs)
    mode, _, converged = search(target, initial, rng, n_starts, True, n_threads)
    root = _root_at(target, mode, kind, n_threads)
    with np.errstate(all="ignore"):
        mode, value = _newton_refined(target, mode, root)
    log_volume = 0.5 * len(mode) * math.log(2 * math.pi) + float(np.log(root.diagonal()).sum())
    return LaplaceFit(
        mode, root, value + log_volume, kind, converged, target._layout, target._bounds
    )
