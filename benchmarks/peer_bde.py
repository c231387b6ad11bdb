"""Fits sklearn-contrib-bde at its README's settings. It needs an environment of its own.

``python peer_bde.py FILE`` reads X, y and X_test from an .npz, and writes its draws beside it.
"""

import os
import sys
import time

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"

import numpy as np
from bde import BdeRegressor
from bde.loss import GaussianNLL

data = np.load(sys.argv[1])
centre, scale = data["X"].mean(axis=0), data["X"].std(axis=0) + 1e-8
y_centre, y_scale = data["y"].mean(), data["y"].std()
model = BdeRegressor(
    hidden_layers=[16, 16],
    n_members=8,
    seed=0,
    loss=GaussianNLL(),
    epochs=200,
    validation_split=0.15,
    lr=1e-3,
    weight_decay=1e-4,
    warmup_steps=5000,
    n_samples=2000,
    n_thinning=2,
    patience=10,
)
started = time.perf_counter()
model.fit(x=(data["X"] - centre) / scale, y=(data["y"][:, None] - y_centre) / y_scale)
seconds = time.perf_counter() - started
raw = np.asarray(model.predict((data["X_test"] - centre) / scale, raw=True), float)
raw = raw.reshape(-1, *raw.shape[-2:])
means, stds = y_centre + y_scale * raw[..., 0], y_scale * (np.logaddexp(0, raw[..., 1]) + 1e-6)
np.savez(sys.argv[1], means=means, stds=stds, seconds=seconds)
