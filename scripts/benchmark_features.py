"""Time each feature through Python, the command and the node, beside its peer.

It needs Linux, two idle cores, the peers extra, travel-seg, PDAL on the PATH, and 4 GB of temporary files.
"""

import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import benchmark_parts
import numpy as np
import psutil
import road_trials
import survey_trials

import roadplane
from roadplane import detect, formats, survey
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.evaluation import evaluate, peers, speed, surveys
from roadplane.evaluation.table import Table

ROADPLANE = [sys.executable, "-m", "roadplane"]
SEED = 920_000  # which no option was chosen on
ROUNDS, COPIES, DRIVEN, KITTI_COPIES = 15, 100, 40, 1000
TILE = "formats/amsterdam_ahn_airborne.laz"
INTRODUCTION = """\
## Every feature's time

The first table's real inputs were among those profiled. Each figure is on one core and includes what it
rests on, so the objects' includes the ground. Python goes by the [speed protocol](scores.md#speed). The
command is a whole process, with its start, reading and writing. The node is a median
[delay](#the-ros-node), with one topic heard."""

# One instance for the whole drive and the plainest reading and writing, as its users would have it.
PATCHWORK_LOOP = """
import sys
from pathlib import Path
import numpy as np
import pypatchworkpp

scans, output = map(Path, sys.argv[1:3])
output.mkdir(exist_ok=True)
parameters = pypatchworkpp.Parameters()
parameters.sensor_height = float(sys.argv[3])
detector = pypatchworkpp.patchworkpp(parameters)
for path in sorted(scans.iterdir()):
    points = np.fromfile(path, np.float32).reshape(-1, 4)
    detector.estimateGround(points)
    labels = np.full(len(points), 99, np.uint32)
    labels[detector.getGroundIndices()] = 40
    labels.tofile(output / f"{path.stem}.label")
"""


class Size(NamedTuple):
    scan: str
    beams: str
    """Of the simulated drive."""
    tiles: int
    """Each way."""
    road_metres: int


class Feature(NamedTuple):
    call: Callable[[Any], object]
    flags: str
    topic: str


SIZES = (
    Size("formats/libbeam_vlp16_ring_time.pcd", "16", 2, 20),
    Size("formats/nebula_vls128_street.pcd", "128", 5, 100),
)
OF_A_SCAN = {
    "Ground": Feature(partial(detect, road=False), "--no-road --save label", "ground"),
    "Road": Feature(detect, "--save label", "labelled"),
    "Objects": Feature(lambda cloud: detect(cloud).objects.boxes, "--save objects", "boxes"),
    "Grid": Feature(lambda cloud: detect(cloud).grid().free, "--save grid", "grid"),
    "Edges": Feature(lambda cloud: detect(cloud).edges, "--save edges", "edges"),
}
Rows = dict[str, list[str]]
"""By feature, its cells for Python, the command and the node."""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    """The most that its processes held together."""


def watched(*words: object) -> Cost:
    command, started, most = list(map(str, words)), time.perf_counter(), 0
    spent: dict[int, float] = {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(member.memory_info().rss for member in family))
                spent |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"failed: {shlex.join(command)}")
    return Cost(time.perf_counter() - started, sum(spent.values()), most / 1e6)


def timed(call: Callable[[], object]) -> float:
    with speed.one_core():
        began = time.perf_counter()
        call()
        return time.perf_counter() - began


def warm(call: Callable[[], object]) -> float:
    """Processor seconds, as SMRF's are, once the imports are done."""
    call()
    return timeit.timeit(call, timer=time.process_time, number=1)


def whole(*words: object) -> float:
    """The seconds of a process that writes to `out`."""
    shutil.rmtree("out", ignore_errors=True)
    return timed(partial(subprocess.run, list(map(str, words)), check=True, capture_output=True))


def ours(source: object, flags: str) -> float:
    return whole(*ROADPLANE, "detect", source, *flags.split(), "--jobs", 1, "-o", "out")


def patchwork(folder: str, height: float = 1.723) -> list[object]:
    return [sys.executable, "-c", PATCHWORK_LOOP, folder, "out", height]


def node(*runs: dict[str, Any]) -> list[float]:
    """Each is a `Run` of benchmark_ros.py."""
    command = [sys.executable, Path(__file__).with_name("benchmark_ros.py"), "--delays", json.dumps(runs)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def cell(seconds: float, peer: float = 0, count: int = 1) -> str:
    each = 1000 * seconds / count
    return f"{each:,.{1 if each < 100 else 0}f}" + (f" ({peer / seconds:.1f}×)" if peer else "")


def stored(folder: str, clouds: Sequence[Any], count: int) -> str:
    """Copies, not links: a few files read again and again would stay in the processor's cache."""
    Path(folder).mkdir(parents=True)
    for number, cloud in zip(range(count), cycle(clouds)):
        cloud.tofile(f"{folder}/{number:06d}.bin")
    os.sync()
    return folder


def of_a_scan(data: Path, size: Size) -> Rows:
    cloud = peers.valid_cloud(roadplane.read(data / size.scan))[1]
    height, folder = detect(cloud).sensor_height, stored("scans", [cloud], COPIES)
    tools = {peer.title: peer for peer in map(peers.PEERS.get, ("patchworkpp", "euclidean", "travel"))}
    calls = {name: partial(peer.segmenter(height), cloud) for name, peer in tools.items()}
    calls |= {name: partial(feature.call, cloud) for name, feature in OF_A_SCAN.items()}
    python = {one.method: one.median_seconds for one in speed.race([calls], ROUNDS)}
    peer, loop = python["Patchwork++"], whole(*patchwork(folder, height))
    runs = (
        {"scans": folder, "topics": [one.topic], "road": name != "Ground"} for name, one in OF_A_SCAN.items()
    )
    rows = {
        name: [cell(python[name], peer), cell(ours(folder, feature.flags), loop, COPIES), cell(delay, peer)]
        for (name, feature), delay in zip(OF_A_SCAN.items(), node(*runs), strict=True)
    }
    return rows | {
        f"{name}, with its own ground": [cell(python[name], peer), "-", "-"] for name in list(tools)[1:]
    }


def of_a_drive(_: Path, size: Size) -> Rows:
    scans = list(Drive(random_route(SEED, 200), Sensor.named(size.beams, columns=1800), SEED, DRIVEN))
    clouds = [peers.valid_cloud(one.scan)[1] for one in scans]
    folder, height = stored("drive/velodyne", clouds, DRIVEN), scans[0].plane.offset
    np.savetxt("drive/poses.txt", [one.pose[:3].ravel() for one in scans])
    Path("drive/labels").mkdir()
    for number, one in enumerate(scans):
        one.classes.astype("<u4").tofile(f"drive/labels/{number:06d}.label")
    segment, tracker = peers.PEERS["patchworkpp"].segmenter(height), roadplane.Tracker()
    calls = [
        {"peer": partial(segment, cloud), "ours": partial(tracker.detect, cloud, one.pose)}
        for cloud, one in zip(clouds, scans, strict=True)
    ]
    peer, python = (one.median_seconds for one in speed.race(calls, 1))
    command, loop = ours(folder, "--poses drive/poses.txt --save label"), whole(*patchwork(folder, height))
    (delay,) = node({"scans": folder, "poses": "drive/poses.txt", "topics": ["labelled"]})
    calibrating = whole(*ROADPLANE, "calibrate", folder, "--poses", "drive/poses.txt")
    scoring = whole(*ROADPLANE, "eval", folder, "--methods", "dpcp", "--pictures", 0, "--jobs", 1)
    called = timed(partial(evaluate, folder, "dpcp", pictures=0))
    return {
        "Tracking": [cell(python, peer), cell(command, loop, DRIVEN), cell(delay, peer)],
        "Calibration": ["-", cell(calibrating, count=DRIVEN), "-"],
        "eval": [cell(called, count=DRIVEN), cell(scoring, count=DRIVEN), "-"],
    }


def of_a_map(data: Path, size: Size) -> Rows:
    def profiled() -> object:
        found = survey.with_road(road, detect(road), poses)
        return survey.profile_of(road, found, poses).table

    survey_trials.repeat_tile(data / TILE, Path("tile.laz"), size.tiles)
    tile, (road, poses) = roadplane.read("tile.laz"), road_trials.Road(SEED, size.road_metres).mapped()
    is_last = tile.fields["return_number"] == tile.fields["number_of_returns"]
    python = cell(warm(partial(detect, tile)), surveys.find_ground("smrf", tile.points, is_last)[1])
    pdal = whole("pdal", "translate", "tile.laz", "smrf.laz", "smrf", "--writers.las.forward=all")
    formats.write("road.laz", road)
    np.savetxt("path.txt", poses[:, :3, 3])
    return {
        "Maps": [python, cell(ours("tile.laz", "--save laz --only-classes"), pdal), "-"],
        "Profile": [cell(warm(profiled)), cell(ours("road.laz", "--poses path.txt --save profile")), "-"],
    }


def elsewhere(work: Callable[[], Any]) -> Any:
    """In a temporary working folder."""
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            return work()
        finally:
            os.chdir(home)


def compile_modules(data: Path) -> None:
    """As pip does and uv does not. Otherwise every process would, at several times the cost of importing."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(roadplane.__file__).parent, quiet=1)
    ours(data / TILE, "--save laz,png")


def features(data: Path) -> Table:
    rows = []
    elsewhere(partial(compile_modules, data))
    for group in (of_a_scan, of_a_drive, of_a_map):
        small, large = (elsewhere(partial(group, data, size)) for size in SIZES)
        rows += [[name, *np.column_stack([small[name], large[name]]).ravel().tolist()] for name in small]
    header = ["Feature", "Python, small", "Large", "Command, small", "Large", "Node, small", "Large"]
    note = (
        "The peer is Patchwork++'s ground alone, in a Python loop over the files for the command; for maps "
        "it is PDAL's SMRF. The first rows are of real scans of 16 and 128 beams, with 26,000 and 217,000 "
        f"points; the command has {COPIES} copies. Tracking, calibration and eval have {DRIVEN} simulated "
        "scans of such sensors, and eval also draws its curves. Maps are 4 and 25 mirrored copies of an "
        "airborne LAZ of 44,000 points. Profiles are of 20 and 100 m of generated road, at 300 points a "
        "square metre, and the command also draws them."
    )
    return Table("Milliseconds a scan or a map, and the speed over the peer's", header, rows, note)


def drive(data: Path) -> Table:
    def costs() -> list[Cost]:
        compile_modules(data)
        folder = stored("scans", [np.fromfile(path, np.uint8) for path in paths], KITTI_COPIES)
        labelling = [*ROADPLANE, "detect", folder, "--save", "label"]
        with speed.one_core():
            alone = [watched(*patchwork(folder)), watched(*labelling, "--jobs", 1, "-o", "one")]
        return [*alone, watched(*labelling, "--jobs", 2, "-o", "two")]

    paths = sorted(data.glob("semantickitti/**/velodyne/*.bin"))
    found, names = elsewhere(costs), ("Patchwork++, one core", "roadplane, one core", "roadplane, two cores")
    rows = [
        [name, f"{KITTI_COPIES / seconds:.0f}", f"{found[0].seconds / seconds:.1f}×", f"{megabytes:.0f}"]
        for name, (seconds, _, megabytes) in zip(names, found, strict=True)
    ]
    title = f"The command on {KITTI_COPIES:,} copies of SemanticKITTI's scans, from cached files to .label"
    return Table(title, ["Run", "Scans a second", "Speed", "MB, all processes"], rows)


if __name__ == "__main__":
    benchmark_parts.main(__doc__, INTRODUCTION, features, drive)
