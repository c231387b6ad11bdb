"""Runs one of other people's notebooks in this process, on PyMC or on priory.

``python notebook_run.py NOTEBOOK LAST_CELL {pymc,priory} {time,warm} OUT.json``

The only change to its code is the swap of the imports. Statements that only draw are skipped.
"""

import ast
import functools
import json
import logging
import os
import re
import sys
import time
import warnings
from pathlib import Path

os.environ["MPLBACKEND"] = "Agg"

DRAWING = re.compile(r"\b(plt|sns|ax|axs|axes)\b[.\[]|\bplot\w*\(|model_to_graphviz|\.style\.")
MODELLING = re.compile(r"\bpm\.(?!summary|get_data)[\w.]+\(")
PREDICTIVE = ("sample_prior_predictive", "sample_posterior_predictive", "compute_log_likelihood")


def code_cells(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def statements(cell, prefix):
    source = re.sub(r"(?m)^(\s*)%time +", r"\1", "".join(cell["source"]))
    source = re.sub(r"(?m)^(\s*)[%!].*$", r"\1pass", source)
    source = re.sub(r"(?m)^(\s*)import (pymc|pytensor)$", r"\1import \2 as \2", source)
    source = re.sub(r"(?m)^(\s*(?:import|from) )(pymc|pytensor)\b", rf"\1{prefix}\2", source)
    return ast.parse(source).body


def is_model_block(statement, text):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return "pymc" in text or "pytensor" in text
    return not isinstance(statement, ast.FunctionDef) and bool(MODELLING.search(text))


def with_equal_settings(pm, mode, seconds):
    """Where the notebook is silent, both take 4 chains of 1,000 and 1,000 steps, on 2 cores."""

    def timed(function):
        @functools.wraps(function)
        def call(*arguments, **options):
            started = time.perf_counter()
            if function.__name__ != "sample_prior_predictive":
                options["progressbar"] = False
            result = function(*arguments, **options)
            seconds["predictive"] += time.perf_counter() - started
            return result

        return call

    def sample(*arguments, sample=pm.sample, **options):
        options = {"chains": 4, "tune": 1000} | options | {"cores": 2, "progressbar": False}
        if mode == "warm":  # it has only to compile
            arguments, options = (), options | {"draws": 5, "tune": 5, "cores": 1}
        return sample(*arguments, **options)

    pm.sample = sample
    pm.get_data = lambda name: Path("../data", name)  # the gallery's own copy
    pm.MutableData = pm.ConstantData = pm.Data  # which PyMC has dropped, and notebooks still use
    for name in PREDICTIVE:
        setattr(pm, name, timed(getattr(pm, name)))


def run(path, last_cell, library, mode):
    """Return the seconds of each model block, what failed, and each summary that a cell gives."""
    # Notebooks import these whatever they sample with, so neither side is charged for them.
    for name in ("arviz", "matplotlib.pyplot", "pandas", "scipy.stats"):
        __import__(name)
    prefix = "priory." if library == "priory" else ""
    started = time.perf_counter()
    pm = __import__(f"{prefix}pymc", fromlist=["sample"])
    seconds = {"predictive": 0.0, "blocks": time.perf_counter() - started}
    with_equal_settings(pm, mode, seconds)

    space, failures, summaries = {"__name__": "__main__"}, [], {}
    for index, cell in enumerate(code_cells(path)[: last_cell + 1]):
        for statement in statements(cell, prefix):
            text = ast.unparse(statement)
            is_timed = is_model_block(statement, text)
            if DRAWING.search(text) and isinstance(statement, ast.Expr) and "pm.sample" not in text:
                continue
            started = time.perf_counter()
            try:
                value = (eval if isinstance(statement, ast.Expr) else exec)(text, space)
            except Exception as error:
                if is_timed:
                    failures.append(f"cell {index}: {error!r}"[:300])
                continue
            if is_timed:
                seconds["blocks"] += time.perf_counter() - started
            if {"mean", "mcse_mean"} <= set(getattr(value, "columns", ())):
                summaries[index] = {
                    str(name): [float(row["mean"]), float(row["sd"]), float(row["ess_bulk"])]
                    for name, row in value.iterrows()
                }
    return seconds | {"failures": failures, "summaries": summaries}


if __name__ == "__main__":
    notebook, last, library, mode, out = sys.argv[1:]
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.chdir(Path(notebook).parent)
    Path(out).write_text(json.dumps(run(Path(notebook), int(last), library, mode)))
