import os
import signal
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

import priory
from priory._core import dispatch

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    default = Path(__file__).parents[2] / "shared" / "data"
    parser.addoption("--data", type=Path, default=default, help="the folder of public data sets")


@pytest.fixture(scope="session")
def data_folder(request):
    folder = request.config.getoption("--data")
    if not folder.is_dir():
        pytest.skip("the public data sets are not here; pass their folder as --data")
    return folder


@pytest.fixture(params=dispatch.AVAILABLE)
def instruction_set(request, monkeypatch):
    monkeypatch.setattr(dispatch, "INSTRUCTION_SET", request.param)
    return request.param


@pytest.fixture(params=["mcmc", "laplace"], scope="module")
def method(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def observations():
    return np.random.default_rng(0).normal(1.5, 1.2, 1000)


@pytest.fixture(scope="session")
def normal_model(observations):
    return priory.NormalPosterior(observations)


@pytest.fixture(scope="session")
def clusters():
    return priory.datasets.make_clusters(rng=0)


@pytest.fixture(scope="module")
def dask_client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        assert os.getpid() not in client.run(os.getpid).values()
        yield client


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with Ctrl-C ignored, and tests that press it would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
