"""The manual, the examples and the demo."""

import math
import re
import runpy
from pathlib import Path
from statistics import geometric_mean

import pytest
from matplotlib import pyplot

import priory
from tests.helpers import python

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
SNIPPET = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
NUMBER = r"-?\d+(?:\.\d+)?"
MOST_WORDS_IN_A_CELL = 20


def agrees(printed, shown):
    """Whether the words match, and the numbers are as near as another CPU's draws would leave them.

    That is within 10%, or 3 in the last decimal place. In `shown`, "..." stands for anything.
    """
    pattern = ".*".join(
        f"({NUMBER})".join(map(re.escape, re.split(NUMBER, part)))
        for part in " ".join(shown.split()).split("...")
    )
    match = re.fullmatch(pattern, " ".join(printed.split()))
    if not match:
        return False
    for found, expected in zip(match.groups(), re.findall(NUMBER, shown), strict=True):
        decimals = len(expected.partition(".")[2])
        slack = 3.5 * 10**-decimals if decimals else 1
        if not math.isclose(float(found), float(expected), rel_tol=0.1, abs_tol=slack):
            return False
    return True


def test_the_comparison_of_outputs_can_fail():
    assert agrees("mean 1.46, and so on", "mean 1.44, ...")
    assert not agrees("mean 1.84", "mean 1.44")
    assert not agrees("best first: line", "best first: parabola")


@pytest.mark.parametrize("page", [name for name in PAGES if SNIPPET.search(PAGES[name])])
def test_a_pages_snippets_run_and_print_what_it_shows(page, tmp_path, monkeypatch, capsys, request):
    request.addfinalizer(lambda: pyplot.close("all"))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    outputs = []
    for code, shown in SNIPPET.findall(PAGES[page]):
        exec(code, {} if page == "README.md" else namespace)  # the README's each stand alone
        outputs.append(capsys.readouterr().out)
        assert not shown or agrees(outputs[-1], shown), f"{outputs[-1]}\nis not\n{shown}"
    assert any(outputs) or list(tmp_path.iterdir())


def test_the_manual_names_everything_public():
    for name in [*priory.__all__, *priory.plot.__all__, *priory.datasets.__all__]:
        assert f"`{name}`" in PAGES["docs/api.md"]
    prefixes = "docs/drop-in", "docs/pymc/"
    drop_in = "".join(PAGES[page] for page in PAGES if page.startswith(prefixes))
    names = [*priory.pymc.__all__, *priory.textbook.__all__]
    assert [name for name in names if name.lower() not in drop_in.lower()] == []


def prose_of(page):
    return FENCED.sub("", PAGES[page])


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path if path else ROOT / page).resolve()
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_of(target.relative_to(ROOT.resolve()).as_posix()), link


def tables_of(page):
    """Yield each table as a list of rows, which map a column's title to a cell."""
    for table in re.findall(r"(?:^\|.*\n)+", prose_of(page), re.MULTILINE):
        head, _, *rows = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        head = [f"{title}, again" if title in head[:i] else title for i, title in enumerate(head)]
        yield [dict(zip(head, row, strict=True)) for row in rows]


@pytest.mark.parametrize("page", PAGES)
def test_no_table_cell_holds_a_paragraph(page):
    cells = [cell for table in tables_of(page) for row in table for cell in row.values()]
    too_long = [
        cell
        for cell in cells
        if len(re.sub(r"`[^`]*`", "code", cell).split()) > MOST_WORDS_IN_A_CELL
    ]
    assert too_long == []


def test_every_page_is_in_the_site_and_only_the_index_has_directives():
    listed = PAGES["docs/index.md"].splitlines()
    for page in PAGES.keys() - {"README.md", "docs/index.md"}:
        assert page.removeprefix("docs/").removesuffix(".md") in listed
        assert "```{" not in PAGES[page]


def table_with(page, *columns):
    """Return the page's first table that has these columns."""
    return next(table for table in tables_of(page) if set(columns) <= table[0].keys())


def figures_in(text):
    return [float(number) for number in re.findall(NUMBER, text.replace(",", ""))]


def column(rows, title):
    return [figures_in(row[title])[0] for row in rows]


def two_digits(figure):
    return float(f"{figure:.2g}")


def at_least(figures):
    """Return the smallest, rounded down to two digits."""
    unit = 10 ** (math.floor(math.log10(min(figures))) - 1)
    return two_digits(math.floor(min(figures) / unit + 1e-9) * unit)


def averaged(rows, title):
    """Return the count, the geometric mean and the least of the rows above a table's own mean."""
    labels = [next(iter(row.values())).lower() for row in rows]
    count = next(i for i, label in enumerate(labels) if label.startswith("geometric mean"))
    ratios = column(rows[:count], title)
    assert geometric_mean(ratios) == pytest.approx(column(rows[count:][:1], title)[0], rel=0.02)
    return [count, two_digits(column(rows[count:][:1], title)[0]), at_least(ratios)]


def seconds(cell):
    number, unit = cell.split()
    return float(number) * {"s": 1, "ms": 1e-3}[unit]


def headline_figures():
    """Yield, for each row of the README's table, the figures that the measured tables give."""
    page = "docs/performance.md"

    ratios = column(table_with("docs/accuracy.md", "Over the best peer"), "Over the best peer")
    behind = sorted(round(100 * (ratio - 1)) for ratio in ratios if ratio > 1)
    yield [len(ratios), len(ratios) - len(behind), *behind]

    networks = [row for row in table_with(page, "Peer") if row["Peer"] == "JAX"]
    ratios = column(networks, "Times as fast")
    yield [at_least(ratios), two_digits(max(ratios))]

    yield averaged(table_with(page, "Model", "JAX"), "Times as fast")
    yield averaged(table_with(page, "Times the best peer"), "Times the best peer")
    yield averaged(table_with(page, "Notebook", "PyMC"), "Times as fast")

    scripts = table_with(page, "emcee's draws/s")
    yield averaged(scripts, "Ratio")
    yield averaged(scripts, "Ratio, again")[1:]

    modes = table_with(page, "Sampler", "CPU time")
    ours = [row for row in modes if row["Sampler"] == "priory"]
    peers = [row for row in modes if row["Sampler"] == "dynesty"]
    sizes = column(ours, "Parameters")
    assert sizes == column(peers, "Parameters")
    ratios = [
        seconds(peer["CPU time"]) / seconds(our["CPU time"])
        for our, peer in zip(ours, peers, strict=True)
    ]
    errors = [max(map(abs, column(rows, "Error"))) for rows in (ours, peers)]
    yield [min(sizes), max(sizes), at_least(ratios), *errors]

    beside_numba = [
        row
        for table in tables_of(page)
        for row in table
        if row.get("Peer") == "numba loop" and row["Work"].startswith("Effective draw")
    ]
    yield [two_digits(ratio) for ratio in column(beside_numba, "Times as fast")]


def test_the_readmes_figures_come_from_the_measured_tables():
    rows = table_with("README.md", "Work", "priory")
    assert [figures_in(f"{row['Work']} {row['priory']}") for row in rows] == [*headline_figures()]
    for row in rows:
        peer = row["The peer, and what it was given"]
        assert peer
        for version in re.findall(r"\w+ \d[\d.]*", peer):
            assert version in PAGES["docs/performance.md"]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script)
    assert re.search(r"\d\.\d", capsys.readouterr().out)


def test_the_demo_prints_its_results_and_saves_its_figures(tmp_path):
    strict = "-Werror::UserWarning", "-Wignore::DeprecationWarning"  # matplotlib 3.9 raises these
    printed = python(*strict, "-m", "priory", "--plots", tmp_path / "plots")
    assert re.findall(r"^A (table|model|function)\b", printed, re.MULTILINE) == [
        "table",
        "model",
        "function",
    ]
    for call in ("pm.sample", "priory.sample"):
        line = re.search(f"{re.escape(call)} .*", printed)[0]
        mean, sd, exact_mean, exact_sd = figures_in(line)[:4]
        assert (mean, sd) == pytest.approx((exact_mean, exact_sd), abs=0.15 * exact_sd)
    assert "quadrature 1.4422 +- 0.0371" in printed
    assert len(list((tmp_path / "plots").glob("*.png"))) == 15
