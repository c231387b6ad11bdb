"""The manual, the examples and the demo."""

import re
import runpy
from pathlib import Path

import pytest
from helpers import python

import priory

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    page.relative_to(ROOT).as_posix().removeprefix("docs/"): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}


@pytest.mark.parametrize("page", sorted(name for name in PAGES if SNIPPET.search(PAGES[name])))
def test_the_manuals_snippets_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(SNIPPET.findall(PAGES[page])), {})
    assert capsys.readouterr().out or list(tmp_path.iterdir())


def test_the_manual_names_everything_public():
    for name in [*priory.__all__, *priory.plot.__all__, *priory.datasets.__all__]:
        assert f"`{name}`" in PAGES["api.md"]
    drop_in = "".join(PAGES[page] for page in PAGES if page.startswith(("drop-in", "pymc/")))
    names = [*priory.pymc.__all__, *priory.textbook.__all__]
    assert [name for name in names if name.lower() not in drop_in.lower()] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script)
    assert re.search(r"\d\.\d", capsys.readouterr().out)


def test_the_demo_prints_its_results_and_saves_its_figures(tmp_path):
    strict = "-Werror::UserWarning", "-Wignore::DeprecationWarning"  # matplotlib 3.9 raises these
    printed = python(*strict, "-m", "priory", "--plots", tmp_path / "plots")
    assert "quadrature 1.4422 +- 0.0371" in printed
    assert len(list((tmp_path / "plots").glob("*.png"))) == 13
