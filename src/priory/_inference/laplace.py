"""Laplace's method: a Gaussian at the mode, with the curvature found there."""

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
from priory._inference.importance import misfit
from priory._inference.optimize import search

CURVATURES = ("auto", "gauss_newton", "hessian", "layerwise")


class LaplaceFit:
    """A Gaussian approximation of a target, as `laplace` returns it.

    For a bounded target, `mean` and `covariance` are on the unconstrained scale and `sample` maps
    back to the user's. On that scale a simplex has one entry less.

    Attributes
    ----------
    mean : ndarray of shape (ndim,)
        The mode.
    log_evidence : float
        The log integral of the target's density under this approximation.
    curvature : str
        The kind that was used.
    converged : bool
        Whether the search for the mode did.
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
        self.mean, self.log_evidence = mean, log_evidence
        self.curvature, self.converged = curvature, converged
        self._root = root  # upper triangular; the covariance is root.T @ root
        self._layout, self._bounds = layout, bounds

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column of `sample`."""
        return self._layout.names

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the curvature, of shape (ndim, ndim)."""
        return self._root.T @ self._root

    def sample(self, draws: int = 1000, rng: Seed = None) -> Floats:
        """Return draws of shape (draws, ndim), on the user's scale."""
        shape = as_count("draws", draws), len(self.mean)
        check_memory(16 * math.prod(shape), "the draws", "ask for fewer")
        noise = as_generator(rng).standard_normal(shape)
        return self._bounds.to_user_scale(self.mean + noise @ self._root)

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `priory.load` reads."""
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
        layout, header = archive.layout(), archive.header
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
        whole, matrix = matrix, np.zeros_like(matrix)
        for block in target._free_layout.slices.values():
            matrix[block, block] = whole[block, block]
    root = covariance_root(matrix, 1e-10 if target._has_gradient else 1e-7)
    if root is None:
        others = '"gauss_newton"' + (' or "layerwise"' if kind == "hessian" else "")
        way_out = f"use curvature={others}" if target._fisher else "use metropolis or nuts"
        raise ValueError(
            f'the "{kind}" curvature at the mode is not positive definite, so no Gaussian fits '
            f"there: the density is flat, or bends upward, in some direction; {way_out}"
        )
    return root


def _polished(target: Target, mode: Floats, root: Floats) -> tuple[Floats, float]:
    """Take Newton steps, which gain the digits that comparing values cannot see."""
    evaluator = target._free_evaluator()
    if not target._has_gradient:
        return mode, evaluator.log_density(mode)
    value, gradient = evaluator.value_and_gradient(mode)
    for _ in range(2):
        moved = mode + (root @ gradient) @ root
        new_value, new_gradient = evaluator.value_and_gradient(moved)
        flatter = np.linalg.norm(root @ new_gradient) < 0.1 * np.linalg.norm(root @ gradient)
        if not (flatter and new_value > value - 1e-12 * abs(value)):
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
    target, initial, n_starts, n_jobs, rng
        As for `find_map`.
    curvature : {"auto", "gauss_newton", "hessian", "layerwise"}
        ``"gauss_newton"`` uses the likelihood's Fisher information and is always positive definite;
        ``"auto"`` chooses it for networks. ``"hessian"`` is the whole Hessian, by differences, and
        the choice for other targets. ``"layerwise"`` drops the terms between layers, or between
        named blocks.

    Examples
    --------
    >>> fit = laplace(lambda x: -2 * (x[0] - 3) ** 2, initial=[0.0])
    >>> fit.mean.round(4), fit.covariance.round(4)
    (array([3.]), array([[0.25]]))
    """
    target = as_target(target, initial, density_options)._precise()
    fit = unchecked_laplace(target, initial, curvature, n_starts, n_jobs, rng)
    if target._fisher is None and (fault := misfit(target, fit.mean, fit._root)):
        warn(
            f"the Gaussian is far from the density: {fault}. The mode may be a kink or lie at an "
            "edge, or the density be skewed or heavy in its tails; use priory.sample",
            ConvergenceWarning,
        )
    return fit


def unchecked_laplace(
    target: Target,
    initial: Any,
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
        mode, value = _polished(target, mode, root)
    log_volume = 0.5 * len(mode) * math.log(2 * math.pi) + float(np.log(root.diagonal()).sum())
    return LaplaceFit(
        mode, root, value + log_volume, kind, converged, target._layout, target._bounds
    )
