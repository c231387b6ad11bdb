"""Measures priory beside its peers, and writes the tables and chart of docs/performance.md.

``python benchmarks/compare.py --data FOLDER [STUDY ...]``, on Linux, with the ``bench`` extra.
`effective_draws` also needs CmdStan, and the studies beside PyMC one that has BLAS. conda-forge
has both; run in the activated environment, so that they find their compiler.
"""

import argparse
import logging
import os
import re
import sys
import warnings
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
if "avx512dq" in Path("/proc/cpuinfo").read_text(encoding="utf-8"):
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"  # whatever narrower set the environment names

import effective_draws
import graph_gradients
import graph_growth
import notebooks
import numpy as np
import posteriors
import predictive
import startup
import studies
from matplotlib import pyplot
from timing import CORES, duration, ratio

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHARTED = ("gradients", "laplace_recipe", "network_nuts", "normal_model")
STUDIES = (*CHARTED, "narrower_builds", "python_function", "fresh_process", "two_cores")
# Each of these yields the head of its table, and then the rows.
MODEL_STUDIES = {
    "model_gradients": graph_gradients.widest,
    "model_gradients_avx2": graph_gradients.avx2,
    "model_building": startup.building,
    "model_growth": graph_growth.study,
    "model_new_process": startup.new_process,
    "effective_draws": effective_draws.study,
    "predictive": predictive.study,
    "notebook_wait": notebooks.wait,
    "notebook_agreement": notebooks.agreement,
}
FOLDER_FOR = {
    **dict.fromkeys(["model_building", "model_new_process", "effective_draws"], "data"),
    **dict.fromkeys(["notebook_wait", "notebook_agreement"], "notebooks"),
}
CASES = {*graph_gradients.CASES, *graph_growth.CASES, *posteriors.NAMES, *notebooks.NAMES}


def table(head, rows):
    lines = []
    for cells in (head, ["---"] * len(head), *rows):
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def measure(name, options):
    if name in MODEL_STUDIES:
        rows = []
        for cells in MODEL_STUDIES[name](options):
            print(*cells, sep="; ", file=sys.stderr)
            rows.append(cells)
        return table(rows[0], rows[1:])
    if name == "growth":
        rows = [(w, duration(s), f"{peak / 1e6:,.1f} MB") for w, s, peak in studies.growth()]
        return table(("Work", "Time", "Peak memory"), rows)
    results = []
    for result in getattr(studies, name)(options):
        print(*result, sep="; ", file=sys.stderr)
        results.append(result)
    rows = [(w, peer, duration(a), duration(b), ratio(b / a)) for w, peer, a, b in results]
    return table(("Work", "Peer", "priory", "Peer's", "Times as fast"), rows)


def section(name):
    return re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)


def draw_chart(page):
    lines = [line for name in CHARTED for line in section(name).search(page)[0].split("\n")[3:-1]]
    cells = [line.strip("| ").split(" | ") for line in lines]
    ratios = [float(row[-1].strip("×").replace(",", "")) for row in cells]
    figure, ax = pyplot.subplots(figsize=(12, 0.28 * len(cells) + 1), layout="constrained")
    bars = ax.barh([f"{row[0]} / {row[1]}" for row in cells], np.subtract(ratios, 1), left=1)
    ax.bar_label(bars, [row[-1] for row in cells], padding=3)
    ax.axvline(1, color="black", lw=1)
    ax.set(xscale="log", xlim=(0.1, 10 * max(ratios)), xlabel="times as fast as the peer")
    ax.invert_yaxis()
    figure.savefig(PAGE.with_suffix(".png"), dpi=90)


def parse_options():
    every = (*STUDIES, "growth", *MODEL_STUDIES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(every))
    parser.add_argument("--data", type=Path, help="the folder that holds posteriordb/")
    parser.add_argument("--notebooks", type=Path, help="the folder that notebooks.py describes")
    parser.add_argument("--warm", action="store_true", help="PyMC has compiled those already")
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    trial = parser.add_argument_group("trials of the studies of models, which only print")
    trial.add_argument(
        "--cases", nargs="+", choices=sorted(CASES), metavar="CASE", help="%(choices)s"
    )
    trial.add_argument(
        "--size",
        type=float,
        default=1,
        help="multiplies the rows, steps or points; not in sampling",
    )
    trial.add_argument(
        "--samplers", nargs="+", choices=effective_draws.SAMPLERS, help="for effective_draws"
    )
    options = parser.parse_args()
    lacking = {name for name, folder in FOLDER_FOR.items() if not getattr(options, folder)}
    for name in options.studies:
        if name not in every:
            parser.error(f"there is no study {name!r}; there are {', '.join(every)}")
        if name in lacking:
            parser.error(f"{name} needs --{FOLDER_FOR[name]}")
    if not options.studies:
        options.studies = [name for name in every if name not in lacking]
    options.print_only |= bool(options.cases or options.samplers) or options.size != 1
    return options


if __name__ == "__main__":
    options = parse_options()
    os.sched_setaffinity(0, CORES[-1:])
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in options.studies:
        text = measure(name, options)
        print(text, end="\n\n", flush=True)
        if options.print_only:
            continue
        page, found = section(name).subn(rf"\1{text}\n\2", PAGE.read_text(encoding="utf-8"))
        if not found:
            print(f"{PAGE.name} has no <!-- {name} --> to hold this table", file=sys.stderr)
            continue
        PAGE.write_text(page, encoding="utf-8")
        if name in CHARTED:
            draw_chart(page)
