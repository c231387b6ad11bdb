"""CmdStan on the programs in stan/. ``python peer_stan.py`` compiles them all ahead of a run."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import cmdstanpy
import numpy as np

PROGRAMS = Path(__file__).parent / "stan"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "priory-benchmarks")
CXXFLAGS = "-O3 -march=native -mtune=native"
# Without range checks, CmdStan also compiles its main program anew, and so with these CXXFLAGS.
# It must: Eigen aligns its arrays to suit the instruction set.
MAKE_OPTIONS = ("STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", "PRECOMPILED_HEADERS=true")


def compiled(name):
    """Return the model, which is compiled once for each text, set of flags and CmdStan."""
    text, cmdstan = (
        (PROGRAMS / f"{name}.stan").read_text(encoding="utf-8"),
        cmdstanpy.cmdstan_path(),
    )
    key = repr((text, CXXFLAGS, MAKE_OPTIONS, cmdstan, cmdstanpy.cmdstan_version()))
    executable = CACHE / f"{name}_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    if not executable.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        executable.with_suffix(".stan").write_text(text, encoding="utf-8")
        env = os.environ | {"CXXFLAGS": CXXFLAGS, "CPPFLAGS": "-DNDEBUG"}
        command = ["make", *MAKE_OPTIONS, executable]
        subprocess.run(command, cwd=cmdstan, env=env, check=True, stdout=subprocess.DEVNULL)
    return cmdstanpy.CmdStanModel(exe_file=executable)


def with_sizes(data):
    """Add the rows N and the columns K, which Stan needs to be told."""
    table = data.get("X", data.get("y"))
    return dict(zip("NK", np.shape(table), strict=False)) | data


def sample(model, data, names, metric, time_limit, seed):
    """Return CmdStan's own seconds for warm-up and sampling, and (chains, draws, quantities)."""
    with tempfile.TemporaryDirectory() as folder:
        fit = model.sample(
            with_sizes(data),
            chains=4,
            parallel_chains=1,
            metric=metric,
            seed=seed,
            show_progress=False,
            output_dir=folder,
            timeout=time_limit / 4,  # for each chain
        )
        draws = np.dstack([fit.stan_variable(name).reshape(4, 1000, -1) for name in names])
        return sum(chain["warmup"] + chain["sampling"] for chain in fit.time), draws


if __name__ == "__main__":
    for program in sorted(PROGRAMS.glob("*.stan")):
        print(compiled(program.stem).exe_file, flush=True)
