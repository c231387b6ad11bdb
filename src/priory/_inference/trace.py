"""The result of a sampler."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from priory._base import storage
from priory._base.export import to_inference_data
from priory._base.limits import MAX_CHAINS, check_dense
from priory._base.parameters import Layout
from priory._base.types import Array, FilePath, Floats, State
from priory._base.validation import as_count
from priory._inference.chain import Sampler
from priory._inference.summary import Summary

RECORDED = "the function was recorded"  # in a trace's method, where `resume` looks for it


class Trace:
    """Draws from several chains, on the user's scale and without warm-up.

    ``trace[name]`` gives one parameter, or one named block, with the chains joined end to end: its
    shape is ``(chains * draws, *shape)``.

    The samplers, `resume` and `load` make these. The parameters `draws` and `stats` are also
    attributes.

    Parameters
    ----------
    draws : ndarray of shape (chains, draws, ndim)
        The last axis follows `names`.
    stats : dict of str to ndarray of shape (chains, draws)
        ``lp``, the log density; and from NUTS also ``energy``, ``acceptance_rate``, ``n_steps``,
        ``tree_depth``, ``diverging`` and ``step_size``.
    layout, sampler, states
        Private records: of the parameters' names and shapes, of the sampler's settings, and of
        where each chain stopped.
    """

    _method: str | None = None

    def __init__(
        self,
        draws: Floats,
        stats: dict[str, Array],
        layout: Layout,
        sampler: Sampler,
        states: Sequence[State],
    ) -> None:
        self.draws = draws
        self.stats = stats
        self._layout = layout
        self._sampler = sampler
        self._states = list(states)
        if "step_size" in states[0] and "step_size" not in sampler.stats:
            sizes = np.array([state["step_size"] for state in states])
            self.stats["step_size"] = np.broadcast_to(sizes, draws.shape[:2])

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each entry of the last axis of `draws`."""
        return self._layout.names

    @property
    def method(self) -> str:
        """The sampler that made the draws and, if `priory.sample` chose it, why."""
        return self._method or self._sampler.name

    @property
    def warmup(self) -> int:
        """The steps that each chain took before its first draw."""
        return self._sampler.warmup

    @property
    def thin(self) -> int:
        """The steps for each draw."""
        return self._sampler.thin

    @property
    def acceptance_rate(self) -> float:
        """The share of proposals accepted after warm-up; for NUTS, the mean statistic."""
        if self.draws.shape[1] == 0:
            return float("nan")
        return self._sampler.acceptance_rate(self._states, self.stats)

    @property
    def n_nan(self) -> int:
        """How many proposals, in warm-up too, were rejected because their log density was NaN."""
        return sum(int(state["nan"][0]) for state in self._states)

    @property
    def restarted(self) -> tuple[int, ...]:
        """The chains that were hopelessly far below another in warm-up, and went on from it."""
        return tuple(
            chain
            for chain, state in enumerate(self._states)
            if "restarted" in state and state["restarted"][0]
        )

    def __getitem__(self, name: str) -> Floats:
        values = self._layout.select(self.draws, name)
        return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.shapes)

    def __contains__(self, name: object) -> bool:
        return name in self._layout.shapes or name in self.names

    def __repr__(self) -> str:
        chains, draws, ndim = self.draws.shape
        return f"<Trace from {self.method}: {chains} chains, {draws} draws, {ndim} parameters>"

    def summary(self, level: float = 0.9) -> Summary:
        """Return each parameter's mean, sd, central interval, Monte Carlo errors, ESS and R-hat.

        Parameters
        ----------
        level : float
            The probability of the interval.

        Returns
        -------
        Summary
            A mapping from column to an array of shape (ndim,), which prints as a table.

        Examples
        --------
        >>> import priory
        >>> trace = priory.nuts(priory.NormalPosterior([0.8, 1.9, 1.2, 2.4, 1.1]), rng=0)
        >>> trace.summary()["r_hat"].round(1)
        array([1., 1.])
        """
        return Summary(self.draws, self.names, level)

    def to_arviz(self) -> Any:
        """Return the draws in ArviZ's container. It needs the ``arviz`` extra.

        Returns
        -------
        arviz.InferenceData or xarray.DataTree
            The first under ArviZ 0.23, and the second under ArviZ 1. Its groups are ``posterior``
            and ``sample_stats``.
        """
        posterior = {name: self._layout.select(self.draws, name) for name in self}
        return to_inference_data({"posterior": posterior, "sample_stats": self.stats})

    def save(self, path: FilePath) -> None:
        """Write the trace to a file that `priory.load` reads and `priory.resume` can continue.

        Parameters
        ----------
        path : str or path
            No suffix is added. A file that is there is replaced once the new one is whole.
        """
        storage.write(path, "trace", *self._contents())

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {
            "sampler": self._sampler.name,
            "settings": self._sampler.settings(),
            **({"method": self._method} if self._method else {}),
            **storage.layout_entry(self._layout),
        }
        arrays = {"draws": self.draws}
        arrays |= {f"stats/{name}": self.stats[name] for name in self._sampler.stats}
        for name in self._states[0]:
            arrays[f"state/{name}"] = np.stack([state[name] for state in self._states])
        return header, arrays

    @staticmethod
    def _restore(archive: storage.Archive, samplers: Mapping[str, type[Sampler]]) -> "Trace":
        layout = archive.layout()
        settings = archive.header["settings"]
        draws = archive.array("draws", (None, None, layout.ndim))
        chains = as_count("the number of chains", len(draws), maximum=MAX_CHAINS)
        counts = {
            name: as_count(name, settings[name], minimum)
            for name, minimum in (("ndim", 1), ("warmup", 0), ("thin", 1))
        }
        sampler = samplers[archive.header["sampler"]](**(settings | counts))
        archive.array("state/position", (chains, sampler.ndim))
        if archive.arrays.keys() & {"state/directions", "state/roots"}:
            check_dense(sampler.ndim, "the chain", "no sampler writes one so large")
        stats = {}
        for name, kind in sampler.stats.items():
            dtype = np.dtype(kind)
            finite = name != "max_energy_error"
            shape = draws.shape[:2] + dtype.shape
            stats[name] = archive.array(f"stats/{name}", shape, dtype.base, finite)
        is_warm = archive.array("state/step", (chains, 1), np.int64).min() >= sampler.warmup
        stacked = {
            name: archive.array(f"state/{name}", (chains, *blank.shape), blank.dtype, finite=False)
            for name, blank in sampler.blank_state().items()
            if not (is_warm and name == "recent")  # which warm-up drops when it ends
        }
        steps = stacked["step"]
        if steps.min() < 0 or np.ptp(steps) or sampler.kept(int(steps[0, 0])) != draws.shape[1]:
            raise ValueError("the chains' step counts do not match their draws")
        states = [{name: values[i] for name, values in stacked.items()} for i in range(chains)]
        trace = Trace(draws, stats, layout, sampler, states)
        trace._method = archive.header.get("method")
        return trace
