"""Check that PSGM's time and memory grow linearly from 10⁵ to 10⁶ points, and time its compiled pass.

Run it on a quiet machine, with OPENBLAS_NUM_THREADS=1. It exits with 1 if either grows too fast.
"""

import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np

from roadplane import subspace
from roadplane._native import core
from roadplane.subspace.linalg import largest_angle
from roadplane.subspace.psgm import UNKNOWN, advance
from roadplane.subspace.random_model import draw

COUNTS = (100_000, 300_000, 1_000_000)
# Lifted LiDAR points, and the papers' random data.
CASES = ((4, np.float32), (30, np.float64))
# The exponent allowed. It is above 1 because the smaller array may fit a cache that the larger does not.
STEEPEST = 1.25
SCAN_POINTS = 120_000


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats, timer=time.process_time))


def measure(ambient: int, dtype: type, count: int) -> tuple[float, float]:
    sample = draw(ambient, ambient - 1, count // 2, count // 2)
    points = sample.points.astype(dtype)
    tracemalloc.start()
    result = subspace.fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = best_seconds(lambda: subspace.fit(points), 3)
    print(
        f"D={ambient:<2} {points.dtype} {count:>9,} points {seconds * 1e3:7.1f} ms {peak / 1e6:6.1f} MB "
        f"{result.passes:3} passes, error {largest_angle(result.normals, sample.normals):.0e} rad"
    )
    return seconds, peak


def compare_passes() -> None:
    rows = np.ascontiguousarray(draw(4, 3, SCAN_POINTS // 2, SCAN_POINTS // 2).points.T, dtype=np.float32)
    state = np.full((2, 1, 4), 0.5)
    psgm = best_seconds(lambda: advance(rows, state, (0.0, *UNKNOWN), 1), 200)
    ransac = best_seconds(lambda: core.count_within(rows, state[0], 0.01), 200)
    print(
        f"One pass over {SCAN_POINTS:,} lifted points: PSGM {psgm * 1e6:.0f} µs, RANSAC {ransac * 1e6:.0f} µs"
    )


def main() -> int:
    compare_passes()
    linear = True
    for ambient, dtype in CASES:
        figures = [measure(ambient, dtype, count) for count in COUNTS]
        exponents = np.polyfit(np.log(COUNTS), np.log(figures), 1)[0]
        print(f"Time grows as n^{exponents[0]:.2f}, memory as n^{exponents[1]:.2f}")
        linear &= exponents.max() <= STEEPEST
    return 0 if linear else 1


if __name__ == "__main__":
    sys.exit(main())
