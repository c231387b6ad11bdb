"""The results of ``return_inferencedata=False``, which add PyMC's ways to those of a `Result`."""

from collections.abc import ItemsView, Iterator, Sequence, ValuesView
from typing import Any, NamedTuple

import numpy as np

from priory._base.types import Array
from priory.pymc._draws import with_unlisted
from priory.pymc._groups import SAMPLE_DIMS, Group, as_group
from priory.pymc._result import Deferred, Result, result_of_groups

# The names of statistics in a MultiTrace, where ArviZ's differ.
_STATS = {
    "lp": "model_logp",
    "acceptance_rate": "mean_tree_accept",
    "tree_depth": "depth",
    "n_steps": "tree_size",
}
Chains = int | Sequence[int] | None


class DrawsByName(Deferred):
    """A predictive's result that serves as a dict from each variable's name to its draws."""

    def items(self) -> ItemsView[str, Array]:
        """Return each variable's name with its draws."""
        return dict(self).items()

    def values(self) -> ValuesView[Array]:
        """Return each variable's draws."""
        return dict(self).values()

    def get(self, name: str, default: Any = None) -> Any:
        """Return a variable's draws, or `default` if there are none."""
        return self[name] if name in self else default  # noqa: SIM401


class SamplerReport(NamedTuple):
    """The steps of warm-up and the draws in each chain, and the seconds that sampling took."""

    n_tune: int | None
    n_draws: int
    t_sampling: float | None


class MultiTrace(Deferred):
    """A result that can also be sliced, and read a point or a chain at a time.

    ``trace[100::2]`` keeps those draws of each chain, ``trace[-1]`` is the last chain's last point,
    and ``trace["x", 100:]`` is short for ``trace[100:]["x"]``. Sampler statistics and unconstrained
    values, such as ``trace["sigma_log__"]``, are read as variables are.

    `pm.sample` returns one if it is given ``return_inferencedata=False``.

    Parameters
    ----------
    model : Model, optional
        Gives the dimensions and labels of the variables.
    groups : dict of dict of ndarray, optional
        For each group's name, its arrays by name. Draws have chain and draw as their first axes.
    trace : Trace, optional
        The sampler's own record, which `priory.resume` needs.
    """

    def _posterior(self) -> Group:
        return as_group(self._stored()["posterior"])

    def _values(self) -> dict[str, Array]:
        """Return (chains, draws, *shape) for each variable, unconstrained ones included."""
        whole = with_unlisted(self._posterior(), self._unlisted)
        shape = self.nchains, len(self)
        flat = {name: whole.stacked(name, SAMPLE_DIMS) for name in whole.arrays}
        return {name: values.reshape(shape + values.shape[1:]) for name, values in flat.items()}

    def _stats(self) -> dict[str, Array]:
        stored = self._stored()
        stats = as_group(stored["sample_stats"]).arrays if "sample_stats" in stored else {}
        return stats | {_STATS[name]: values for name, values in stats.items() if name in _STATS}

    @property
    def nchains(self) -> int:
        """The number of chains."""
        return self._posterior().sizes["chain"]

    @property
    def chains(self) -> list[int]:
        """The chains' numbers."""
        return list(range(self.nchains))

    @property
    def stat_names(self) -> set[str]:
        """The names that `get_sampler_stats` takes."""
        return self._stats().keys() - _STATS.keys()

    @property
    def report(self) -> SamplerReport:
        """How long the run was."""
        attrs = self._posterior().attrs
        return SamplerReport(attrs.get("tuning_steps"), len(self), attrs.get("sampling_time"))

    def get_values(
        self,
        varname: Any,
        burn: int = 0,
        thin: int = 1,
        combine: bool = True,
        chains: Chains = None,
        squeeze: bool = True,
    ) -> Array | list[Array]:
        """Return a variable's draws.

        Parameters
        ----------
        varname : str or variable
            A transformed name, such as ``sigma_log__``, gives unconstrained values.
        burn : int
            How many draws to leave out at the start of each chain.
        thin : int
            One draw is kept in every `thin`.
        combine : bool
            Whether the chains are joined end to end, and not listed.
        chains : int or list of int, optional
            By default all of them.
        squeeze : bool
            Whether a list of one array is replaced by that array.

        Returns
        -------
        ndarray or list of ndarray
            Each of shape ``(draws, *shape)``.
        """
        name = getattr(varname, "name", varname)
        values = self._values()
        if name not in values:
            raise KeyError(f"there is no variable {name!r}; there are {list(values)}")
        return _chosen(values[name][:, burn::thin], combine, chains, squeeze)

    def get_sampler_stats(
        self,
        stat_name: str,
        burn: int = 0,
        thin: int = 1,
        combine: bool = True,
        chains: Chains = None,
        squeeze: bool = True,
    ) -> Array | list[Array]:
        """Return one of the sampler's statistics at each draw.

        Parameters
        ----------
        stat_name : str
            One of `stat_names`, or its name in ``sample_stats``.
        burn : int
            How many draws to leave out at the start of each chain.
        thin : int
            One draw is kept in every `thin`.
        combine : bool
            Whether the chains are joined end to end, and not listed.
        chains : int or list of int, optional
            By default all of them.
        squeeze : bool
            Whether a list of one array is replaced by that array.

        Returns
        -------
        ndarray or list of ndarray
            Each with the draws along its first axis.
        """
        if stat_name not in (stats := self._stats()):
            raise KeyError(f"there is no statistic {stat_name!r}; there are {list(stats)}")
        return _chosen(stats[stat_name][:, burn::thin], combine, chains, squeeze)

    def point(self, idx: int, chain: int | None = None) -> dict[str, Array]:
        """Return one draw of every variable.

        Parameters
        ----------
        idx : int
            The draw's place in its chain. A negative one counts from the end.
        chain : int, optional
            By default the last.

        Returns
        -------
        dict of str to ndarray
            With the unconstrained values too.
        """
        chain = -1 if chain is None else chain
        return {name: values[chain, idx] for name, values in self._values().items()}

    def points(self, chains: Sequence[int] | None = None) -> Iterator[dict[str, Array]]:
        """Yield every draw, one chain after another.

        Parameters
        ----------
        chains : list of int, optional
            By default all of them.

        Yields
        ------
        dict of str to ndarray
            As `point` returns.
        """
        every = self._values()
        for chain in self.chains if chains is None else chains:
            for draw in range(len(self)):
                yield {name: values[chain, draw] for name, values in every.items()}

    def _sliced(self, kept: slice) -> Result:
        groups = self._stored()
        for name in groups.keys() & {"posterior", "sample_stats", "log_likelihood", "log_prior"}:
            old = as_group(groups[name])
            arrays = {key: values[:, kept] for key, values in old.arrays.items()}
            coords = old.coords | {"draw": old.labels("draw")[kept]}
            groups[name] = Group(arrays, old.dims, coords, old.attrs, old.is_new)
        return result_of_groups(groups, MultiTrace, self._own_attributes() | {"trace": None})

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._sliced(key)
        if isinstance(key, int | np.integer):
            return self.point(int(key))
        if isinstance(key, tuple):
            return self._sliced(key[1])[key[0]]
        name = getattr(key, "name", key)
        if name not in self and name in self._values():
            return self.get_values(name)
        if name not in self and name in self._stats():
            return self.get_sampler_stats(name)
        return super().__getitem__(name)

    def __getattr__(self, name: str) -> Any:
        is_public = not name.startswith("_") and name not in ("trace", *self._stored())
        if is_public and (name in self._values() or name in self._stats()):
            return self[name]
        return super().__getattr__(name)

    def __repr__(self) -> str:
        return f"<MultiTrace: {self.nchains} chains, {len(self)} draws, variables {self.varnames}>"


def _chosen(values: Array, combine: bool, chains: Chains, squeeze: bool) -> Array | list[Array]:
    parts = list(values if chains is None else values[np.atleast_1d(chains)])
    if combine:
        parts = [np.concatenate(parts)]
    return parts[0] if squeeze and len(parts) == 1 else parts
