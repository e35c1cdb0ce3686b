"""Measure whole `roadplane detect` processes, on one scan and on a drive, and print Markdown.

    python scripts/benchmark_batch.py [--data DIR]

It needs Linux, two idle cores, the `peers` extra, SemanticKITTI scans, and 3 GB in the temporary folder.
"""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

# Nothing large is imported here: a child's peak memory counts from its parent's size.

DETECT = [sys.executable, "-m", "roadplane", "detect"]
SINGLE_ROUNDS = 21
SAMPLE_SECONDS = 0.01

# One instance for the whole drive and the plainest reading and writing, as its users would have it.
PATCHWORK_LOOP = """
import sys
from pathlib import Path
import numpy as np
import pypatchworkpp

scans, output = map(Path, sys.argv[1:])
output.mkdir()
detector = pypatchworkpp.patchworkpp(pypatchworkpp.Parameters())
for path in sorted(scans.iterdir()):
    points = np.fromfile(path, np.float32).reshape(-1, 4)
    detector.estimateGround(points)
    labels = np.full(len(points), 99, np.uint32)
    labels[detector.getGroundIndices()] = 40
    labels.tofile(output / f"{path.stem}.label")
"""


@dataclass(frozen=True)
class Case:
    command: list[str | Path]
    cores: int


def start(case: Case, output: Path) -> Callable[[], subprocess.Popen[bytes]]:
    """Clear the output, and return what starts the case on its cores."""
    shutil.rmtree(output, ignore_errors=True)
    os.sync()
    cores = sorted(os.sched_getaffinity(0))[-case.cores :]
    return lambda: subprocess.Popen(
        case.command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )


def require_success(case: Case, status: int) -> None:
    if status:
        sys.exit(f"failed: {' '.join(map(str, case.command))}")


def measure(cases: dict[str, Case], output: Path, rounds: int) -> dict[str, tuple[float, float]]:
    """Each case's median seconds and its largest process's peak megabytes, after a round to warm up."""
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(rounds + 1):
        for name, case in cases.items():
            launch = start(case, output)
            started = time.perf_counter()
            process = launch()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            results[name].append((time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6))
            require_success(case, process.returncode)
    return {
        name: (statistics.median(seconds for seconds, _ in runs[1:]), max(peak for _, peak in runs[1:]))
        for name, runs in results.items()
    }


def peak_of_all_processes(case: Case, output: Path) -> float:
    """Megabytes resident in the command and its workers together, a shared page counted in each."""
    process, peak = start(case, output)(), 0
    while process.poll() is None:
        try:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            pages = (
                int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in [process.pid, *children]
            )
            peak = max(peak, sum(pages))
        except (FileNotFoundError, ProcessLookupError):  # one of them has just ended
            pass
        time.sleep(SAMPLE_SECONDS)
    require_success(case, process.returncode)
    return peak * os.sysconf("SC_PAGE_SIZE") / 1e6


def one_scan(scan: Path, output: Path) -> None:
    cases = {
        '`python -c "import numpy"`': Case([sys.executable, "-c", "import numpy"], 1),
        "`roadplane detect scan.bin`": Case([*DETECT, scan, "-o", output], 1),
    }
    results = measure(cases, output, SINGLE_ROUNDS)
    floor = next(iter(results.values()))[0]
    print(f"One scan to JSON and PLY: the whole process on one core, median of {SINGLE_ROUNDS} runs.\n")
    print("| Command | Time | Against importing NumPy | Peak memory |\n|---|---|---|---|")
    for name, (seconds, peak) in results.items():
        print(f"| {name} | {seconds * 1000:.0f} ms | {seconds / floor:.2f}× | {peak:.0f} MB |")


def drive(scans: list[Path], count: int, rounds: int, scratch: Path) -> None:
    whole, tenth, output = scratch / "whole", scratch / "tenth", scratch / "out"
    for folder, size in ((whole, count), (tenth, count // 10)):
        folder.mkdir()
        # Copies, not links: twenty files read again and again would stay in the processor's cache.
        for number, scan in zip(range(size), cycle(scans)):
            shutil.copyfile(scan, folder / f"{number:06d}.bin")

    def ours(folder: Path, jobs: int) -> Case:
        return Case([*DETECT, folder, "--save", "label", "--jobs", str(jobs), "-o", output], jobs)

    cases = {
        "Patchwork++ in a Python loop": Case([sys.executable, "-c", PATCHWORK_LOOP, whole, output], 1),
        "`--save label --jobs 1`": ours(whole, 1),
        "`--save label --jobs 2`": ours(whole, 2),
    }
    times = {name: seconds for name, (seconds, _) in measure(cases, output, rounds).items()}
    peer, one, two = times.values()
    print(
        f"\nA drive of {count:,} KITTI scans (copies of {min(len(scans), count)}), from cached files "
        f"to `.label` files: the whole process, median of {rounds} interleaved runs.\n"
    )
    print("| Run | Cores | Time | Scans a second | Against Patchwork++ |\n|---|---|---|---|---|")
    for name, seconds in times.items():
        rate, lead = count / seconds, peer / seconds
        print(f"| {name} | {cases[name].cores} | {seconds:.2f} s | {rate:.0f} | {lead:.1f}× |")
    print(f"\nTwo cores are {one / two:.2f}× as fast as one.")

    print("\nPeak resident memory, summed over the command and its workers:\n")
    print(f"| Jobs | {count // 10:,} scans | {count:,} scans |\n|---|---|---|")
    for jobs in (1, 2):
        short, long = (peak_of_all_processes(ours(folder, jobs), output) for folder in (tenth, whole))
        print(f"| {jobs} | {short:.0f} MB | {long:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("ROADPLANE_DATA", "data"))
    parser.add_argument("--scans", type=int, default=1000, help="the drive's length")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each drive")
    arguments = parser.parse_args()
    scans = sorted(arguments.data.glob("semantickitti/**/velodyne/*.bin"))
    if not scans:
        parser.error(f"no scans in {arguments.data / 'semantickitti'}; see data/README.md")
    if not all(map(importlib.util.find_spec, ("roadplane", "pypatchworkpp"))):
        parser.error("install roadplane with its peers extra")
    if len(os.sched_getaffinity(0)) < 2 or arguments.scans < 10 or arguments.rounds < 1:
        parser.error("needs two cores, ten scans and one round at least")
    with tempfile.TemporaryDirectory() as scratch:
        # The first round compiles every module, as pip does and uv does not. Without that, importing NumPy
        # takes several times as long, which would flatter the ratio.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        print("## Whole processes\n")
        one_scan(scans[0], Path(scratch, "out"))
        drive(scans, arguments.scans, arguments.rounds, Path(scratch))


if __name__ == "__main__":
    main()
