"""Ctrl-C at the two moments when a pool could lose track of a thread."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

from priory._base import threads
from priory._base.threads import ThreadPool


def press_ctrl_c_after_start(monkeypatch):
    start = threading.Thread.start

    def start_and_press(thread):
        start(thread)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(threading.Thread, "start", start_and_press)


def press_ctrl_c_before_join(monkeypatch, times=1):
    join = threading.Thread.join

    def press_and_join(thread):
        for _ in range(times):
            signal.raise_signal(signal.SIGINT)
        join(thread)

    monkeypatch.setattr(threading.Thread, "join", press_and_join)


def threads_left_by(pool_class, press, seconds):
    """Interrupt a pool whose one task takes `seconds`, and count the threads that outlive it."""
    before, running, release = set(threading.enumerate()), threading.Event(), threading.Event()

    def task():
        running.set()
        release.wait(seconds)

    def use_pool():
        with pool_class(1) as pool:
            pool.submit(task)
            running.wait()

    with pytest.MonkeyPatch.context() as monkeypatch:
        press(monkeypatch)
        with pytest.raises(KeyboardInterrupt):
            use_pool()
    left = set(threading.enumerate()) - before
    release.set()
    for thread in left:
        thread.join()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return len(left)


@pytest.mark.parametrize("press", [press_ctrl_c_after_start, press_ctrl_c_before_join])
def test_ctrl_c_leaves_no_thread_behind(press):
    assert threads_left_by(ThreadPool, press, seconds=0.2) == 0


def test_the_standard_pool_would_leave_one():
    assert threads_left_by(ThreadPoolExecutor, press_ctrl_c_before_join, seconds=60) == 1


def test_a_second_ctrl_c_gives_up_on_a_thread_that_is_stuck():
    def press_twice(monkeypatch):
        press_ctrl_c_before_join(monkeypatch, times=2)

    assert threads_left_by(ThreadPool, press_twice, seconds=60) == 1


def test_a_pool_works_outside_the_main_thread():
    def nap_in_a_pool():
        with ThreadPool(2) as pool:
            return list(pool.map(time.sleep, [0, 0]))

    with ThreadPool(1) as outer:
        assert outer.submit(nap_in_a_pool).result() == [None, None]


@pytest.mark.parametrize(
    ("files", "announced", "share"),
    [
        ({}, None, 64),
        ({"cpu.max": "max 100000\n"}, None, 64),
        ({"cpu.max": "250000 100000\n"}, None, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, "", 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, "8", 1),
        ({}, "4,2", 4),
    ],
)
def test_n_jobs_none_takes_this_process_share(files, announced, share, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="ascii")
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if announced is not None:
        monkeypatch.setenv("OMP_NUM_THREADS", announced)
    assert threads.thread_count(None) == share


def test_a_joblib_worker_takes_its_share(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    workers = joblib.Parallel(n_jobs=max(2, threads.every_core()))
    assert workers([joblib.delayed(threads.thread_count)(None)] * 2) == [1, 1]


def test_blas_is_restored_after_uses_that_overlap():
    def counts():
        return {pool["num_threads"] for pool in threads._blas().info()}

    first, second = threads.mapper(1, uses_blas=True), threads.mapper(1, uses_blas=True)
    with threads._blas().limit(limits=2), ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        assert counts() <= {1}
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert counts() <= {2}
