"""No module of `priory.pymc` or `priory._models` imports itself, by however long a way round.

An import inside a function counts, and one under `if TYPE_CHECKING:` does not. A package's
`__init__` that only re-exports is looked through, to the module that each name comes from.
"""

import ast
import importlib.util
from collections import deque
from pathlib import Path

import pytest

from priory.pymc._exports import DISTRIBUTIONS, HOMES

SOURCE = Path(__file__).parents[1] / "src" / "priory"
# Where the lazy packages that keep a table find each name.
LAZY_HOMES = {"priory.pymc": HOMES, "priory.pymc.distributions": DISTRIBUTIONS}


def is_for_type_checkers(node):
    return isinstance(node, ast.If) and ast.unparse(node.test).split(".")[-1] == "TYPE_CHECKING"


def nodes_that_run(node):
    yield node
    for child in node.orelse if is_for_type_checkers(node) else ast.iter_child_nodes(node):
        yield from nodes_that_run(child)


def top_level_names(tree):
    """Return the names that a module defines or imports."""
    names = set()
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in statement.names}
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            every = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names |= {node.id for node in every if isinstance(node.ctx, ast.Store)}
    return names


class Sources:
    """The syntax trees of a package's modules, by their dotted names."""

    def __init__(self, root, lazy_homes):
        self.lazy_homes = lazy_homes
        self.trees = {}
        self.packages = set()
        for path in sorted(root.rglob("*.py")):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            if name.endswith(".__init__"):
                name = name.removesuffix(".__init__")
                self.packages.add(name)
            self.trees[name] = ast.parse(path.read_text(encoding="utf-8"))

    def only_reexports(self, module):
        return module in self.packages and not any(
            isinstance(statement, ast.FunctionDef | ast.ClassDef)
            and statement.name not in ("__getattr__", "__dir__")
            for statement in self.trees[module].body
        )

    def origin(self, module, statement):
        """Return the absolute name of the module after `from`."""
        package = module if module in self.packages else module.rpartition(".")[0]
        return importlib.util.resolve_name(
            "." * statement.level + (statement.module or ""), package
        )

    def home(self, module, name):
        """Return the module that `from module import name` really takes something from."""
        if module not in self.packages:
            return module
        if name in self.lazy_homes.get(module, {}):
            return self.home(self.lazy_homes[module][name], name)
        # A lazy package lists its names for type checkers, so here those imports are read too.
        for statement in ast.walk(self.trees[module]):
            if not isinstance(statement, ast.ImportFrom):
                continue
            origin = self.origin(module, statement)
            if origin == module or origin not in self.trees:
                continue
            for alias in statement.names:
                if (alias.asname or alias.name) == name:
                    return self.home(origin, alias.name)
                if alias.name == "*" and name in top_level_names(self.trees[origin]):
                    return self.home(origin, name)
        return f"{module}.{name}" if f"{module}.{name}" in self.trees else module

    def imported_by(self, module):
        """Return the modules that one imports, or reaches as attributes of a package."""
        nodes = list(nodes_that_run(self.trees[module]))
        found = set()
        bound = {}  # the module that each local name stands for, or comes from
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    found.add(alias.name)
                    top = alias.name.partition(".")[0]
                    bound[alias.asname or top] = alias.name if alias.asname else top
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    home = self.home(self.origin(module, node), alias.name)
                    found.add(home)
                    bound[alias.asname or alias.name] = home

        def module_of(node):
            if isinstance(node, ast.Name):
                return bound.get(node.id)
            if isinstance(node, ast.Attribute) and (owner := module_of(node.value)):
                return self.home(owner, node.attr)
            return None

        return found | {module_of(node) for node in nodes if isinstance(node, ast.Attribute)}


def import_graph(root, lazy_homes):
    """Return the modules of a package that each of its modules imports."""
    sources = Sources(root, lazy_homes)
    modules = {name for name in sources.trees if not sources.only_reexports(name)}
    return {name: (sources.imported_by(name) & modules) - {name} for name in modules}


def shortest_circle(graph, start):
    """Return a shortest chain of imports from a module back to itself, or None."""
    paths = deque([[start]])
    seen = set()
    while paths:
        path = paths.popleft()
        if start in graph[path[-1]]:
            return [*path, start]
        paths.extend([*path, module] for module in sorted(graph[path[-1]] - seen))
        seen |= graph[path[-1]]
    return None


def circles(graph, package):
    """Return a circle for each of the package's modules that lies on one, wherever it leads."""
    members = [name for name in sorted(graph) if f"{name}.".startswith(f"{package}.")]
    assert members
    return [" -> ".join(path) for name in members if (path := shortest_circle(graph, name))]


@pytest.fixture(scope="module")
def graph():
    return import_graph(SOURCE, LAZY_HOMES)


@pytest.mark.parametrize("package", ["priory.pymc", "priory._models"])
def test_there_is_no_circle(graph, package):
    found = circles(graph, package)
    assert not found, "\n".join(found)


def test_one_import_would_close_a_circle(graph):
    spoilt = graph | {"priory.pymc._context": {"priory.pymc._model"}}
    circle = "priory.pymc._context -> priory.pymc._model -> priory.pymc._context"
    assert circle in circles(spoilt, "priory.pymc")


def circles_when_low_is(text, folder):
    """Return the circles of a small package, in which `high` imports `low`."""
    files = {
        "__init__": "from shop.high import eager\nfrom shop.starred import *\n"
        "if TYPE_CHECKING:\n    from shop.high import hinted\n"
        "def __getattr__(name): ...",
        "high": "import shop.low",
        "starred": "from shop.high import far",
        "other": "",
        "low": text,
    }
    root = folder / "shop"
    root.mkdir()
    for name, source in files.items():
        (root / f"{name}.py").write_text(source, encoding="utf-8")
    return circles(import_graph(root, {"shop": {"lazy": "shop.high"}}), "shop")


@pytest.mark.parametrize(
    "text",
    [
        "import shop.high",
        "from shop.high import thing",
        "from shop import high",
        "from .high import thing",
        "def call():\n    from shop.high import thing",
        "if not TYPE_CHECKING:\n    import shop.high",
        "if TYPE_CHECKING:\n    pass\nelse:\n    import shop.high",
        "from shop import eager",
        "from shop import hinted",
        "from shop import lazy",
        "from shop import far",
        "import shop as s\ns.lazy()",
    ],
)
def test_the_check_can_fail(text, tmp_path):
    assert circles_when_low_is(text, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "if TYPE_CHECKING:\n    import shop.high",
        "if typing.TYPE_CHECKING:\n    import shop.high",
        "from shop import other",
    ],
)
def test_what_is_no_circle(text, tmp_path):
    assert circles_when_low_is(text, tmp_path) == []
