"""Other people's notebooks: the wait for their model blocks, and the summaries that they store.

`--notebooks` is a folder with a copy of each repository, named owner+name.
"""

import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import notebook_run
import numpy as np
from timing import CORES, duration, geometric_mean, on_cores, ratio

GALLERY = "opherdonchin+pymc-examples/examples"  # commit 9169216, of a fork of PyMC's gallery
BOOKS = "pymc-devs+pymc-resources"  # commit c24940c
BAP3 = "aloctavodia+BAP3/code"  # commit 1ac758b

# Each notebook, and the last of its code cells that is run.
TIMED = {
    f"{BAP3}/Chp_03": 8,
    f"{BAP3}/Chp_05": 3,
    f"{BOOKS}/Rethinking_2/Chp_13": 4,
    f"{GALLERY}/case_studies/BEST": 8,
    f"{GALLERY}/case_studies/hierarchical_partial_pooling": 6,
    f"{GALLERY}/case_studies/multilevel_modeling": 22,
    f"{GALLERY}/case_studies/putting_workflow": 13,
    f"{GALLERY}/case_studies/rugby_analytics": 25,
    f"{GALLERY}/causal_inference/difference_in_differences": 13,
    f"{GALLERY}/causal_inference/interrupted_time_series": 14,
    f"{GALLERY}/gaussian_processes/GP-Kron": 4,
    f"{GALLERY}/generalized_linear_models/GLM-out-of-sample-predictions": 16,
    f"{GALLERY}/generalized_linear_models/GLM-robust": 7,
    f"{GALLERY}/generalized_linear_models/GLM-truncated-censored-regression": 17,
    f"{GALLERY}/howto/sampling_compound_step": 2,
    f"{GALLERY}/mixture_models/gaussian_mixture_model": 4,
    f"{GALLERY}/survival_analysis/censored_data": 11,
    f"{GALLERY}/time_series/AR": 3,
    f"{GALLERY}/time_series/Air_passengers-Prophet_with_Bayesian_workflow": 8,
    f"{GALLERY}/variational_inference/GLM-hierarchical-advi-minibatch": 9,
}
# These store summaries of data that are not simulated.
SUMMARISED = {
    f"{BOOKS}/BDA3/chap_05": 11,
    f"{BOOKS}/BSM/Chapter_03_09_Simple_linear_regression_in_PyMC3": 4,
    f"{BOOKS}/BSM/Chapter_03_10_Poisson_gamma_model_in_PyMC3": 4,
    f"{BOOKS}/BSM/Chapter_04_01_Logistic_regression_for_NBA_clutch_free_throws": 9,
    f"{BOOKS}/Rethinking_2/Chp_13": 3,
    f"{BOOKS}/Rethinking_2/lectures_winter2022/Lecture_04": 21,
    f"{GALLERY}/case_studies/BEST": 13,
    f"{GALLERY}/case_studies/multilevel_modeling": 43,
    f"{GALLERY}/case_studies/putting_workflow": 6,
    f"{GALLERY}/case_studies/spline": 13,
}
NAMES = {Path(name).name for name in TIMED | SUMMARISED}


def chosen(cases, options):
    for name, last_cell in cases.items():
        if not options.cases or Path(name).name in options.cases:
            label = Path(name).name if name.startswith(GALLERY) else name.split("+")[1]
            label = label.removeprefix("pymc-resources/")
            yield label, options.notebooks.resolve() / f"{name}.ipynb", last_cell


def in_new_process(path, last_cell, library, mode):
    with tempfile.TemporaryDirectory() as scratch, on_cores(len(CORES[:2])):
        out = Path(scratch, "out.json")
        command = [sys.executable, notebook_run.__file__, path, str(last_cell), library, mode, out]
        finished = subprocess.run(command, capture_output=True, text=True)
        if finished.returncode:
            raise RuntimeError(f"{library} failed on {path.name}:\n{finished.stderr}")
        return json.loads(out.read_text())


def wait(options):
    """PyMC is timed once, between two of priory's runs, whose mean is taken."""
    ratios = []
    yield "Notebook", "priory", "PyMC", "Times as fast", "Predictive calls alone"
    for label, *case in chosen(TIMED, options):
        ours, theirs = (partial(in_new_process, *case, name) for name in ("priory", "pymc"))
        if not options.warm:
            theirs("warm")
        first, their, second = ours("time"), theirs("time"), ours("time")
        if failures := first["failures"] + their["failures"]:
            raise RuntimeError(f"a model block of {label} failed: {failures}")
        blocks, predictive = ((first[key] + second[key]) / 2 for key in ("blocks", "predictive"))
        ratios.append(their["blocks"] / blocks)
        alone = ratio(their["predictive"] / predictive) if predictive else ""
        yield label, duration(blocks), duration(their["blocks"]), ratio(ratios[-1]), alone
    yield f"Geometric mean of {len(ratios)}", "", "", ratio(geometric_mean(ratios)), ""


def stored_summary(cell):
    """Return each row's mean, its standard error, and half a unit of its last printed digit."""
    html = "".join(
        part for out in cell["outputs"] for part in out.get("data", {}).get("text/html", [])
    )
    head, *rows = (re.findall(r"<t[hd]>(.*?)</t[hd]>", row) for row in re.split("<tr", html)[1:])
    table = {}
    for name, *cells in rows:
        row = dict(zip(head[1:], cells, strict=True))
        if name != "...":
            rounding = 0.5 * 10.0 ** -len(row["mean"].partition(".")[2])
            error = float(row["sd"]) / np.sqrt(float(row["ess_bulk"]))
            table[name] = float(row["mean"]), error, rounding
    return table


def distances(path, summaries):
    """Yield how many standard errors lie between each pair of means, beyond their rounding."""
    cells = notebook_run.code_cells(path)
    for index, ours in summaries.items():
        if "mcse_mean" not in json.dumps(cells[int(index)]["outputs"]):
            continue
        for name, (their_mean, their_error, rounding) in stored_summary(cells[int(index)]).items():
            # Older versions of ArviZ labelled some entries otherwise.
            if name in ours:
                mean, sd, size = ours[name]
                gap = max(0, abs(mean - their_mean) - 2 * rounding)
                yield gap and gap / np.hypot(their_error, sd / np.sqrt(size))


def agreement(options):
    yield "Notebook", "Means", "Within 2 standard errors", "The farthest, in standard errors"
    for label, path, last_cell in chosen(SUMMARISED, options):
        run = in_new_process(path, last_cell, "priory", "time")
        found = np.array(list(distances(path, run["summaries"])))
        if not found.size:
            raise RuntimeError(f"{label} gave no summary to compare: {run['failures']}")
        yield label, str(found.size), str((found <= 2).sum()), f"{found.max():.1f}"
