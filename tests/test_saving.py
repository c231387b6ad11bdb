"""Saved files: old ones still open, damaged ones are refused, and a failed save loses nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory._base.storage import FORMAT_VERSION
from tests.helpers import may_warn

SAVED = Path(__file__).parent / "saved"
FILES = sorted(SAVED.glob("*/*.npz"))
ROWS = np.array([[0.5, "red"], [np.nan, "blue"], [-1, "unseen"]], dtype=object)
TARGET = priory.NormalPosterior([0.8, 1.9, 1.2, 2.4, 1.1])

pytestmark = may_warn


def behaviour(loaded):
    """Return numbers that depend on every part of a saved object."""
    if isinstance(loaded, priory.Trace):
        longer = priory.resume(loaded, TARGET, 2)
        parts = longer["std"], longer.stats["lp"], longer.acceptance_rate
    elif isinstance(loaded, priory.LaplaceFit):
        parts = loaded.sample(2, rng=0), loaded.log_evidence
    else:
        parts = loaded.predict_interval(ROWS), loaded.uncertainty(ROWS), loaded.feature_relevance_
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_of_each_version_opens_whole(path, tmp_path):
    loaded = priory.load(path)
    assert_allclose(behaviour(loaded), np.loadtxt(path.with_suffix(".txt")), rtol=1e-7, atol=1e-12)
    loaded.save(tmp_path / "again")
    assert_array_equal(behaviour(priory.load(tmp_path / "again")), behaviour(loaded))


def test_the_current_version_has_its_files():
    assert len(list(SAVED.glob(f"version{FORMAT_VERSION}/*.npz"))) >= 7


@pytest.mark.parametrize("method", ["mcmc", "laplace"])
@pytest.mark.parametrize("kind", [priory.BayesianMLPClassifier, priory.BayesianMLPRegressor])
def test_an_estimator_is_kept_whole(kind, method, tmp_path):
    model = kind((3,), method=method, effort=0.05, random_state=np.int64(1))
    model.fit(ROWS[[0, 1] * 9], np.arange(18) % 3).save(tmp_path / "model")
    loaded = priory.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(behaviour(loaded), behaviour(model))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_damage_is_refused(path, tmp_path):
    damaged, whole = tmp_path / "damaged.npz", path.read_bytes()
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item())

    def refused(message="damaged"):
        with pytest.raises(ValueError, match=message):
            priory.load(damaged)

    for content in (b"", whole[: len(whole) // 2], whole[:-9], whole[:400] + b"??" + whole[402:]):
        damaged.write_bytes(content)
        refused()
    np.savez(damaged, **arrays | {"header": json.dumps(header | {"version": FORMAT_VERSION + 1})})
    refused("upgrade priory")
    for name in arrays.keys() - {"header"}:
        np.savez(damaged, **{key: value for key, value in arrays.items() if key != name})
        refused()
        shorter = [arrays[name][1:]] if len(arrays[name]) else []
        for wrong in (arrays[name][None], *shorter, arrays[name].astype(object)):
            np.savez(damaged, **arrays | {name: wrong})
            refused()
    for name in header.keys() - {"format", "version", "method"}:  # a trace need not have a method
        partial = {key: value for key, value in header.items() if key != name}
        np.savez(damaged, **arrays | {"header": json.dumps(partial)})
        refused()


@pytest.mark.parametrize("ending", ["raise OSError('the disk is full')", "os._exit(9)"])
def test_a_save_that_fails_or_is_killed_leaves_the_old_file(ending, tmp_path):
    (tmp_path / "kept").write_bytes(FILES[0].read_bytes())
    script = f"""import os, numpy, priory
def savez(file, **arrays):
    file.write(b"half"); file.flush(); {ending}
numpy.savez = savez
priory.load("kept").save("kept")"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 9 or b"disk is full" in done.stderr
    assert (tmp_path / "kept").read_bytes() == FILES[0].read_bytes()
    assert done.returncode == 9 or os.listdir(tmp_path) == ["kept"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_saving_keeps_a_files_mode_and_refuses_a_read_only_one(normal_model, tmp_path):
    fit, path = priory.laplace(normal_model, rng=0), tmp_path / "fit"
    path.touch(0o600)
    fit.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        fit.save(path)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("fit", b"old")]
