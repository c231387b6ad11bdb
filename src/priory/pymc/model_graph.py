"""A model as a diagram: an arrow for each dependence, and a plate around each shape."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from priory._graph.array import Expression
from priory._graph.node import walk
from priory.pymc._context import current_model
from priory.pymc._parents import definition_of, parents
from priory.pymc._signatures import CalledByValue

if TYPE_CHECKING:
    from graphviz import Digraph
    from networkx import DiGraph

    from priory.pymc._model import Model

__all__ = ["ModelGraph", "NodeType", "model_to_graphviz", "model_to_mermaid", "model_to_networkx"]


class NodeType(StrEnum, metaclass=CalledByValue):
    """The kinds of node in a diagram, which are the keys of `node_formatters`.

    Parameters
    ----------
    value : str
        The text of a member, such as "Data", to look it up by.
    """

    POTENTIAL = "Potential"
    FREE_RV = "Free Random Variable"
    OBSERVED_RV = "Observed Random Variable"
    DETERMINISTIC = "Deterministic"
    DATA = "Data"


Formatters = Mapping[NodeType, Callable[[Expression], dict[str, Any]]]

_LOOKS: dict[NodeType, dict[str, str | None]] = {
    NodeType.POTENTIAL: {"shape": "octagon", "style": "filled"},
    NodeType.FREE_RV: {"shape": "ellipse", "style": None},
    NodeType.OBSERVED_RV: {"shape": "ellipse", "style": "filled"},
    NodeType.DETERMINISTIC: {"shape": "box", "style": None},
    NodeType.DATA: {"shape": "box", "style": "rounded, filled"},
}
_MERMAID_LOOKS = {  # a shape, and a colour to fill it with
    NodeType.POTENTIAL: ("diam", "#f0f0f0"),
    NodeType.FREE_RV: ("rounded", None),
    NodeType.OBSERVED_RV: ("rounded", "#757575"),
    NodeType.DETERMINISTIC: ("rect", None),
    NodeType.DATA: ("db", None),
}
_PLATE = {"labeljust": "r", "labelloc": "b", "style": "rounded"}


def _kind(x: Expression) -> str:
    return str(vars(x).get("kind", "Data"))


def _observations(x: Expression) -> list[Expression]:
    observed = vars(x).get("observed")
    return [] if observed is None else [observed]


def _node_type(x: Expression) -> NodeType:
    if x.is_random:
        return NodeType.OBSERVED_RV if _observations(x) else NodeType.FREE_RV
    return NodeType(_kind(x))


class ModelGraph:
    """Says which of a model's names depend on which.

    Parameters
    ----------
    model : Model
    """

    def __init__(self, model: "Model") -> None:
        self.model = model

    def _names(self, records: Iterable[Any]) -> list[str]:
        named = self.model.named_vars
        return [str(x.name) for x in parents(records) if named.get(str(x.name)) is x]

    def get_parent_names(self, var: Expression) -> set[str]:
        """Return the names that a variable's definition uses.

        Parameters
        ----------
        var : tensor
            A named part of the model.

        Returns
        -------
        set of str
            The nearest names only. One that gives nothing but a shape does not count.
        """
        return set(self._names(definition_of(var)))

    def vars_to_plot(self, var_names: Iterable[str] | None = None) -> list[str]:
        """Return the names that a diagram of some variables shows.

        Parameters
        ----------
        var_names : list of str, optional
            By default the whole model.

        Returns
        -------
        list of str
            Those names, their ancestors, and the data that any of them observe, in the model's
            order.
        """
        model = self.model
        if var_names is None:
            return list(model.named_vars)
        chosen = []
        for name in [var_names] if isinstance(var_names, str) else var_names:
            if name not in model:
                raise ValueError(f"{name!r} is not in this model; it has {list(model.named_vars)}")
            chosen.append(str(model[name].name))
        for variable in model.observed_RVs:
            if not set(chosen).isdisjoint(self._names(_observations(variable))):
                chosen.append(str(variable.name))

        def sources(name: str) -> list[str]:
            return self._names([*definition_of(model[name]), *_observations(model[name])])

        reached = set(walk(chosen, sources))
        return [name for name in model.named_vars if name in reached]

    def make_compute_graph(self, var_names: Iterable[str] | None = None) -> dict[str, set[str]]:
        """Return the parents of each name. Observations are children of what they observe.

        Parameters
        ----------
        var_names : list of str, optional
            Keep only what `vars_to_plot` gives for these.

        Returns
        -------
        dict of str to set of str
        """
        graph = {x: self.get_parent_names(self.model[x]) for x in self.vars_to_plot(var_names)}
        for name, own_parents in graph.items():
            for data in self._names(_observations(self.model[name])):
                own_parents.discard(data)
                graph[data].add(name)
        return graph

    def _plate(self, name: str, include_dim_lengths: bool) -> str:
        """Return the label of the plate that holds a name, which is empty for a scalar."""
        shape = self.model[name].node.shape
        coords = self.model.coords
        parts = []
        for dim, length in zip(self.model._dims.get(name, [None] * len(shape)), shape, strict=True):
            if dim is None:
                parts.append(str(length))
            else:
                parts.append(f"{dim} ({len(coords[dim])})" if include_dim_lengths else str(dim))
        return " x ".join(parts)

    def _layout(
        self, var_names: Iterable[str] | None, include_dim_lengths: bool
    ) -> tuple[dict[str, list[Expression]], list[tuple[str, str]]]:
        """Return the members of each plate, and each arrow's tail and head."""
        self.model._update_lengths()
        graph = self.make_compute_graph(var_names)
        plates: dict[str, list[Expression]] = {}
        for name in graph:
            plates.setdefault(self._plate(name, include_dim_lengths), []).append(self.model[name])
        return plates, [(parent, child) for child in graph for parent in sorted(graph[child])]


def _identifier(name: str | None) -> str:
    """In Graphviz a colon begins the name of a port."""
    return str(name).replace(":", "&")


def _check_looks(formatting: str, formatters: Formatters | None) -> None:
    if formatting not in ("plain", "plain_with_params"):
        raise ValueError(f"formatting must be 'plain' for a diagram, got {formatting!r}")
    for key in formatters or {}:
        if key not in list(NodeType):
            raise ValueError(f"the keys of node_formatters must be NodeTypes, got {key!r}")


def _attributes(x: Expression, formatters: Formatters | None) -> dict[str, Any]:
    node_type = _node_type(x)
    if formatters and node_type in formatters:
        return formatters[node_type](x)
    return _LOOKS[node_type] | {"label": f"{x.name}\n~\n{_kind(x)}"}


def model_to_graphviz(
    model: "Model | None" = None,
    *,
    var_names: Iterable[str] | None = None,
    formatting: str = "plain",
    save: str | Path | None = None,
    figsize: tuple[float, float] | None = None,
    dpi: int = 300,
    node_formatters: Formatters | None = None,
    graph_attr: Mapping[str, Any] | None = None,
    include_dim_lengths: bool = True,
) -> "Digraph":
    """Return the model's diagram, which a notebook shows. It needs the `graphviz` package.

    Parameters
    ----------
    model : Model, optional
    var_names : list of str, optional
        Show only these and their ancestors.
    formatting : "plain"
    save : path, optional
        Also draw it to this file, with Graphviz's `dot`. The suffix gives the format, or else PNG.
    figsize : (width, height), optional
        Of that file, in inches.
    dpi : int
        Of that file.
    node_formatters : dict, optional
        For a `NodeType`, a function from a variable to its node's Graphviz attributes.
    graph_attr : dict, optional
        Graphviz attributes of the whole graph.
    include_dim_lengths : bool
        Whether a plate shows the lengths of its dimensions beside their names.

    Returns
    -------
    graphviz.Digraph
    """
    _check_looks(formatting, node_formatters)
    model = current_model(model, "model_to_graphviz")
    try:
        from graphviz import Digraph
    except ImportError:
        raise ImportError("model_to_graphviz needs graphviz: pip install graphviz") from None

    plates, arrows = ModelGraph(model)._layout(var_names, include_dim_lengths)
    graph = Digraph(model.name, graph_attr=graph_attr)
    for label, members in plates.items():
        holder = (
            Digraph(f"cluster{label}", graph_attr=_PLATE | {"label": label}) if label else graph
        )
        for x in members:
            holder.node(_identifier(x.name), **_attributes(x, node_formatters))
        if label:
            graph.subgraph(holder)
    graph.edges((_identifier(tail), _identifier(head)) for tail, head in arrows)
    if save is not None:
        path = Path(save)
        sized = graph.copy()
        sized.graph_attr["dpi"] = str(dpi)
        if figsize is not None:
            sized.graph_attr["size"] = "{},{}!".format(*figsize)
        path = path if path.suffix else path.with_suffix(".png")
        drawing = sized.pipe(format=path.suffix[1:])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(drawing)
    return graph


def model_to_networkx(
    model: "Model | None" = None,
    *,
    var_names: Iterable[str] | None = None,
    formatting: str = "plain",
    node_formatters: Formatters | None = None,
    include_dim_lengths: bool = True,
) -> "DiGraph":
    """Return the diagram of `model_to_graphviz` as a graph of the `networkx` package.

    Parameters
    ----------
    model : Model, optional
        By default, the one whose `with` block is running.
    var_names : list of str, optional
        Show only these and their ancestors.
    formatting : "plain"
    node_formatters : dict, optional
        For a `NodeType`, a function from a variable to its node's attributes.
    include_dim_lengths : bool
        Whether a plate shows the lengths of its dimensions beside their names.

    Returns
    -------
    networkx.DiGraph
        A node that lies in a plate has that plate as its attribute ``cluster``.
    """
    _check_looks(formatting, node_formatters)
    model = current_model(model, "model_to_networkx")
    try:
        from networkx import DiGraph
    except ImportError:
        raise ImportError("model_to_networkx needs networkx: pip install networkx") from None

    plates, arrows = ModelGraph(model)._layout(var_names, include_dim_lengths)
    graph = DiGraph(name=model.name)
    for label, members in plates.items():
        plate = _PLATE | {"cluster": f"cluster{label}"} if label else {}
        for x in members:
            graph.add_node(_identifier(x.name), **_attributes(x, node_formatters) | plate)
    graph.add_edges_from((_identifier(tail), _identifier(head)) for tail, head in arrows)
    return graph


def model_to_mermaid(
    model: "Model | None" = None,
    *,
    var_names: Iterable[str] | None = None,
    include_dim_lengths: bool = True,
) -> str:
    """Return the diagram of `model_to_graphviz` as the text of a Mermaid flowchart.

    Parameters
    ----------
    model : Model, optional
        By default, the one whose `with` block is running.
    var_names : list of str, optional
        Show only these and their ancestors.
    include_dim_lengths : bool
        Whether a plate shows the lengths of its dimensions beside their names.

    Returns
    -------
    str

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("y", pm.Normal("mu"), observed=0.5)
    ...     print("mu --> y" in pm.model_to_mermaid())
    True
    """
    model = current_model(model, "model_to_mermaid")
    plates, arrows = ModelGraph(model)._layout(var_names, include_dim_lengths)
    keys: dict[str | None, str] = {}
    lines = ["graph TD", "%% Nodes:"]
    for x in sorted((x for members in plates.values() for x in members), key=lambda x: str(x.name)):
        key = re.sub(r"\W", "_", str(x.name))
        while key in keys.values():
            key += "_"
        keys[x.name] = key
        shape, colour = _MERMAID_LOOKS[_node_type(x)]
        words = f"{x.name} ~ {_kind(x)}"
        if not re.fullmatch(r"[\w :~]+", words):
            words = '"{}"'.format(words.replace('"', "#quot;"))
        lines.append(f"{key}[{words}]" if shape == "db" else f"{key}([{words}])")
        lines.append(f"{key}@{{ shape: {shape} }}")
        if colour:
            lines.append(f"style {key} fill:{colour}")
    lines += ["", "%% Edges:"]
    lines += [
        f"{keys[tail]} --> {keys[head]}" for tail, head in sorted(arrows, key=lambda a: a[::-1])
    ]
    lines += ["", "%% Plates:"]
    for label, members in plates.items():
        if label:
            lines += [f'subgraph "{label}"', *(f"    {keys[x.name]}" for x in members), "end"]
    return "\n".join(lines)
