"""Timing and memory for the benchmark scripts."""

import os
import subprocess
import time

import numpy as np

from tests.exact import Ball


def fastest(action, repeats=5, prepare=lambda: None):
    """Return the shortest time of `action(prepare())`, and its last result."""
    times = []
    for _ in range(repeats):
        argument = prepare()
        start = time.perf_counter()
        result = action(argument)
        times.append(time.perf_counter() - start)
    return min(times), result


def process(*command):
    """Run a command; return its wall time, and the peak memory of its largest process in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run_of_length(n_rows, ndim=27, seed=0, sigma=1.0):
    """Return an exact run with about this many rows."""
    ball = Ball(ndim, 12, sigma)
    depth = ball.truth["D_KL"] + 3 * np.sqrt(ndim) + 3
    return ball.sample(round(n_rows / (depth + 1)), seed)
