"""The package as a whole: its layers, doctests, imports and choice of instruction set."""

import ast
import doctest
import importlib.metadata
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import priory
from priory import reference
from priory._core import dispatch
from tests.helpers import python

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "priory"
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(SOURCE.rglob("*.py"))
}
MIDDLE = {"_core", "_base", "_models", "_backend", "_inference"}
MAY_IMPORT = {
    "_core": set(),
    "_base": {"_core"},
    "_graph": {"_core", "_base"},
    "_distributions": {"_core", "_base", "_graph"},
    "_recording": {"_base", "_graph"},
    "_models": {"_core", "_base", "_graph", "_distributions", "_recording"},
    "_backend": {"_core", "_base", "_models"},  # makes a Density of a plain function
    "_inference": {"_core", "_base", "_backend"},
    "reference": MIDDLE | {"datasets", "_graph"},
    "emcee": MIDDLE | {"_graph", "_recording"},
    "_estimators": MIDDLE,
    "textbook": MIDDLE,
    "plot": MIDDLE | {"textbook", "_estimators"},
    "pymc": MIDDLE | {"_graph", "_distributions", "plot", "pytensor"},
    "pytensor": {"_base", "_graph", "_distributions", "pymc"},  # draws are simulated by `pymc`
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_down(layer):
    imported = set()
    for name, path in MODULES.items():
        if name.split(".")[1:2] == [layer]:
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    imported |= {prefix + alias.name for alias in node.names}
    parts = {(name + ".").split(".")[1] for name in imported if name.split(".")[0] == "priory"}
    assert parts
    assert parts <= MAY_IMPORT[layer] | {layer}


@pytest.mark.parametrize(
    "name", [name for name, path in MODULES.items() if ">>>" in path.read_text(encoding="utf-8")]
)
def test_docstring_examples(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted > 0
    assert result.failed == 0


def test_the_reference_has_the_same_calls():
    for name in set(reference.__all__) - {"datasets"}:
        assert getattr(reference, name) is not getattr(priory, name)
        assert inspect.signature(getattr(reference, name)) == inspect.signature(
            getattr(priory, name)
        )


def test_the_instruction_set_can_be_lowered():
    command = "-c", "import priory; priory.show_config()"
    narrowest = dispatch.AVAILABLE[0]  # the baseline, except in a development build
    printed = python(*command, env=os.environ | {"PRIORY_SIMD": narrowest})
    assert re.search(f"instruction set +{narrowest}", printed)
    wrong = os.environ | {"PRIORY_SIMD": "sse9"}
    failed = subprocess.run([sys.executable, *command], env=wrong, capture_output=True, text=True)
    assert "PRIORY_SIMD is 'sse9'" in failed.stderr


def test_the_installed_package_carries_the_notices_of_what_it_links():
    files = {file.name: file for file in importlib.metadata.files("priory")}
    for notice in (ROOT / "LICENSE", *(ROOT / "licenses").iterdir()):
        assert files[notice.name].read_text() == notice.read_text(encoding="utf-8")
    assert "NumPy Developers" in "".join(
        file.read_text() for file in files.values() if "licenses" in file.parts
    )


def test_a_small_model_loads_only_what_it_uses():
    script = """
import sys, priory.pymc as pm
with pm.Model():
    pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("sigma"), observed=range(30))
    pm.sample(random_seed=0)
print(*sys.modules)
"""
    loaded = set(python("-c", script).split())
    assert "priory.pymc._sampling" in loaded
    assert not loaded & {"scipy", "arviz", "xarray", "priory.pytensor", "priory.pymc.variational"}


def test_importing_a_module_hides_no_function():
    script = """
import importlib, pkgutil, priory.pymc, priory.pytensor
for top in (priory.pymc, priory.pytensor):
    packages = [top]
    for package in packages:
        for found in pkgutil.iter_modules(package.__path__):
            was_function = callable(vars(package).get(found.name))
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            packages += [module] * found.ispkg
            if was_function and not callable(getattr(package, found.name)):
                print(module.__name__)
"""
    assert python("-c", script) == ""
