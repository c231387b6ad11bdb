"""Default `pm.sample` beside every reference posterior of posteriordb that needs no ODE solver.

python benchmarks/posteriordb_references.py CLONE_OF_STAN_DEV_POSTERIORDB [SEED]
"""

import json
import re
import sys
import time
import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import posteriordb_models

import priory
import priory.pymc as pm

WITH_ODES = "lotka_volterra", "one_comp_mm_elim_abs"


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(archive.namelist()[0]))


def entry(result, name):
    """Return (chains, draws) for a name of Stan's, whose indices count from 1."""
    block, *index = re.findall(r"\w+", name)
    values = result[block][(slice(None), *(int(i) - 1 for i in index))]
    return values.reshape(result.trace.draws.shape[:2])


def compare(root, path, seed):
    about = json.loads((root / "posteriors" / path.stem).read_text())
    if about["model_name"] in WITH_ODES:
        return None
    data = unzipped(root / "data" / "data" / f"{about['data_name']}.json.zip")
    d = SimpleNamespace(**{key: np.array(value, float) for key, value in data.items()})
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", priory.PrioryWarning)
        result = pm.sample(model=posteriordb_models.model(about["model_name"], d), random_seed=seed)
    seconds = time.perf_counter() - started

    chains = unzipped(path)
    names = list(chains[0])
    theirs = np.array([[chain[name] for name in names] for chain in chains]).swapaxes(1, 2)
    ours = np.dstack([entry(result, name) for name in names])
    a, b = (priory.Summary(draws, names, 0.9) for draws in (ours, theirs))
    errors = np.abs(a["mean"] - b["mean"]) / np.hypot(a["mcse_mean"], b["mcse_mean"])
    divergences = result.trace.stats["diverging"].sum()
    return errors.max(), np.abs(a["sd"] / b["sd"] - 1).max(), divergences, len(caught), seconds


def main(clone, seed=0):
    root, rows = Path(clone) / "posterior_database", []
    print("posterior, mean's error in MC errors, sd's error, divergences, warnings, seconds")
    for path in sorted((root / "reference_posteriors" / "draws" / "draws").glob("*.zip")):
        if row := compare(root, path, int(seed)):
            rows.append(row)
            print("{:46} {:4.1f} {:6.1%} {:4} {:2} {:6.2f}".format(path.name.split(".")[0], *row))
    mean, sd, *_, seconds = np.transpose(rows)
    print(
        f"{np.count_nonzero((mean < 4) & (sd < 0.1))} of {len(rows)} are within 4 errors and 10%; "
        f"the worst are {mean.max():.1f} and {sd.max():.1%}; {seconds.sum():.0f} s in all"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
