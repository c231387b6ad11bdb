"""The suite on which defaults are chosen: ``python benchmarks/validation.py [SET or KIND ...]``.

The sets are listed in validation_sets.py, and the peers' settings in peer_estimators.py. A ratio is
priory's CRPS, or log-loss for classes, over the best peer's, so under 1 is a win. "Mean off" is the
mean prediction on the training rows less their mean, in percent and in standard errors.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from reporting import head, row
from scipy.stats import gmean
from scoring import best_peer, loss_of, score_peers, score_priory
from validation_sets import SOURCES, load, select

WORST_SHOWN = 3
MEAN_TOLERANCE = 0.03  # a mean is right within this share, or within one standard error


def score_set(name, cache=None, **settings):
    """Return one set's record. `settings` go to the estimator."""
    case = load(name, cache)
    peer, peer_loss = best_peer(score_peers(case, cache))
    scores = score_priory(case, **settings)
    rows, columns = case.folds[0].X.shape
    about = {"name": name, "kind": case.kind, "rows": rows, "columns": columns, "peer": peer}
    return about | scores | {"ratio": loss_of(scores) / peer_loss}


def cell(record, key, spec):
    return format(record[key], spec) if key in record else ""


def log_score(record):
    return record["log_score"] if "log_score" in record else -record["log_loss"]


def print_record(record):
    row(
        *(record.get(key, "") for key in ("name", "kind", "rows", "columns", "likelihood")),
        f"{log_score(record):.3f}",
        f"{record['ratio']:.3f}",
        record["peer"],
        cell(record, "coverage", ".0%"),
        cell(record, "mean_error", "+.1%"),
        cell(record, "mean_z", "+.1f"),
        record["converged"],
        f"{record['seconds']:.1f}",
    )


def groups(records):
    """Yield each kind's records, then those of all the regression sets."""
    for kind in SOURCES:
        if members := [record for record in records if record["kind"] == kind]:
            yield kind, members
    if members := [record for record in records if record["kind"] != "classes"]:
        yield "all regression", members


def print_summary(records):
    head(
        *("Kind", "Sets", "Ratio", "Wins", "Log score", "90% covers", "Means right"),
        *("Converged", "Seconds", "Worst"),
    )
    for kind, members in groups(records):
        worst = sorted(members, key=lambda record: -record["ratio"])[:WORST_SHOWN]
        coverage = means_right = ""
        if kind != "classes":
            coverage = f"{np.mean([record['coverage'] for record in members]):.1%}"
            means_right = sum(
                abs(record["mean_error"]) <= MEAN_TOLERANCE or abs(record["mean_z"]) <= 1
                for record in members
            )
        row(
            kind,
            len(members),
            f"{gmean([record['ratio'] for record in members]):.3f}",
            sum(record["ratio"] < 1 for record in members),
            f"{np.mean([log_score(record) for record in members]):.3f}",
            coverage,
            means_right,
            sum(record["converged"] for record in members),
            f"{sum(record['seconds'] for record in members):.0f}",
            ", ".join(f"{record['name']} {record['ratio']:.2f}" for record in worst),
        )


def print_comparison(records, earlier):
    """Compare the sets that both runs have. A group's ratios are geometric means."""
    before = {record["name"]: record for record in earlier}
    records = [record for record in records if record["name"] in before]
    head("Set", "Ratio before", "Ratio now", "Change", "Log score gained", "Seconds, now / before")
    for label, now in [*((record["name"], [record]) for record in records), *groups(records)]:
        runs = [before[record["name"]] for record in now], now
        ratios, seconds = (
            [gmean([record[key] for record in run]) for run in runs] for key in ("ratio", "seconds")
        )
        log_scores = [np.mean([log_score(record) for record in run]) for run in runs]
        row(
            label,
            *(f"{ratio:.3f}" for ratio in ratios),
            f"{ratios[1] / ratios[0] - 1:+.1%}",
            f"{log_scores[1] - log_scores[0]:+.3f}",
            f"{seconds[1] / seconds[0]:.2f}",
        )


def main(options):
    earlier = json.loads(options.against.read_text()) if options.against else None
    score = delayed(partial(score_set, cache=options.cache, method=options.method))
    head(
        *("Set", "Kind", "Rows", "Columns", "Likelihood", "Log score", "Ratio", "Best peer"),
        *("90% covers", "Mean off", "In errors", "Converged", "Seconds"),
    )
    records = []
    for record in Parallel(options.jobs, return_as="generator")(map(score, select(*options.sets))):
        print_record(record)
        records.append(record)
        if options.out:  # after every set, so that an interrupted run keeps what it has
            options.out.write_text(json.dumps(records, indent=1))
    print_summary(records)
    if earlier:
        print_comparison(records, earlier)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"names, or kinds: {', '.join(SOURCES)}")
    parser.add_argument("--cache", type=Path, help="a folder for the sets and the peers' scores")
    parser.add_argument("--jobs", type=int, default=2, help="sets to fit side by side")
    parser.add_argument("--method", default="mcmc", choices=["mcmc", "laplace"])
    parser.add_argument("--out", type=Path, help="a JSON file for this run's records")
    parser.add_argument("--against", type=Path, help="an earlier run's records, to compare with")
    main(parser.parse_args())
