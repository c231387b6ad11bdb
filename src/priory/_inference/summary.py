"""A table of posterior summaries and convergence diagnostics."""

import html
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_positive

if TYPE_CHECKING:
    import pandas

_SHOWN = 40  # rows; a longer table prints its ends


class Summary(Mapping[str, Floats]):
    """A mapping from column to values, one for each of `names`, that prints as a table.

    The columns are ``mean``, ``sd``, ``lower`` and ``upper`` (the central interval of probability
    `level`), ``mcse_mean``, ``mcse_sd``, ``ess_bulk``, ``ess_tail`` and ``r_hat`` (rank-normalised
    and split). The diagnostics are those of Vehtari et al. (2021), from arviz-stats.

    Parameters
    ----------
    draws : ndarray of shape (chains, draws, ndim)
        At least 4 in each chain.
    names : sequence of str
        One for each parameter.
    level : float
        The probability of the central interval.

    Examples
    --------
    >>> table = Summary(np.arange(8.0).reshape(2, 4, 1), ["count"], level=0.9)
    >>> table.names, table["mean"]
    (('count',), array([3.5]))
    """

    def __init__(self, draws: Floats, names: Sequence[str], level: float) -> None:
        from arviz_stats.base import array_stats

        self.names = tuple(names)
        self.level = as_positive("level", level, below=1)
        if draws.shape[1] < 4:
            raise ValueError(f"a summary needs at least 4 draws in a chain, got {draws.shape[1]}")
        values = np.moveaxis(draws, 2, 0)  # arviz-stats wants chains and draws last
        mean, sd = values.mean(axis=(1, 2)), values.std(axis=(1, 2), ddof=1)
        lower, upper = np.quantile(values, [0.5 - level / 2, 0.5 + level / 2], axis=(1, 2))
        # arviz-stats takes a range under 1e-15 for a constant, so it is given standard units.
        unit = np.where(sd > 0, sd, 1)
        standard = (values - mean[:, None, None]) / unit[:, None, None]
        halves = standard
        if len(draws) == 1:  # it gives no R-hat for one chain, but does for its halves
            halves = standard[:, :, : draws.shape[1] // 2 * 2].reshape(len(values), 2, -1)
        # The sd's error comes from the squares: method="sd" in 0.8 takes the ESS of the mean.
        with np.errstate(all="ignore"):
            self._columns: dict[str, Floats] = {
                "mean": mean,
                "sd": sd,
                "lower": lower,
                "upper": upper,
                "mcse_mean": sd * array_stats.mcse(standard, method="mean"),
                "mcse_sd": sd / 2 * array_stats.mcse(standard**2, method="mean"),
                "ess_bulk": array_stats.ess(standard, method="bulk"),
                "ess_tail": array_stats.ess(standard, method="tail", prob=(0.05, 0.95)),
                "r_hat": array_stats.rhat(halves, method="rank"),
            }

    def __getitem__(self, column: str) -> Floats:
        if column not in self._columns:
            raise KeyError(f"there is no column {column!r}; there are {list(self)}")
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table as a DataFrame. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            With a row for each parameter, indexed by its name.
        """
        import pandas

        return pandas.DataFrame(self._columns, index=list(self.names))

    def _cell(self, column: str, row: int) -> str:
        value = self[column][row]
        sd = self["sd"][row]
        if column == "r_hat":
            return f"{value:.3f}"
        if column.startswith("ess"):
            return f"{value:.0f}"
        if column.startswith("mcse"):
            return f"{value:.2g}"
        # Enough digits to show a hundredth of the standard deviation.
        extra = math.log10(abs(value) / sd) if sd > 0 and abs(value) > sd else 0
        return f"{value:.{min(17, 3 + math.ceil(extra))}g}"

    def _rows(self) -> list[list[str]]:
        tail = 50 * (1 - self.level)
        titles = {"lower": f"{tail:.4g}%", "upper": f"{100 - tail:.4g}%"}
        rows = [["", *(titles.get(column, column) for column in self)]]
        for row, name in enumerate(self.names):
            if len(self.names) <= _SHOWN or not _SHOWN // 2 <= row < len(self.names) - _SHOWN // 2:
                rows.append([name, *(self._cell(column, row) for column in self)])
            elif row == _SHOWN // 2:
                rows.append(["..."] * len(rows[0]))
        return rows

    def __repr__(self) -> str:
        rows = self._rows()
        name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)])
            for name, *cells in rows
        )

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            name, *values = map(html.escape, cells)
            return f"<tr><th>{name}</th>" + "".join(f"<{tag}>{v}</{tag}>" for v in values) + "</tr>"

        head, *body = self._rows()
        lines = "".join(line(cells, "td") for cells in body)
        return f"<table><thead>{line(head, 'th')}</thead><tbody>{lines}</tbody></table>"
