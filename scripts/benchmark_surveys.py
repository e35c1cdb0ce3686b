"""Measure maps and surveys. It needs PDAL on the PATH, and for `sizes` 3 GB in the temporary folder."""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import benchmark_parts
import laspy
import numpy as np
import rasterio
import road_trials
import survey_trials as trials
from benchmark_features import ROADPLANE, watched
from numpy.typing import NDArray

import roadplane
from roadplane import survey
from roadplane.datasets.poses import read as read_poses
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.detection.terrain import Tiling
from roadplane.evaluation import own, scores
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Totals
from roadplane.evaluation.table import Table

WIDE_TILE = "ign_0292_6833.laz"
SET_ASIDE = ("samp12", "samp23", "samp42", "samp52", "ign_77060_627755", "4_6_crop")
NOISY_TILES = ("ign_77055_627755", "ign_77060_627755", "samp12")
ROUTES = (11, 12, 13)  # seeds that took no part in the design
ROADS = range(100, 103)  # nor did these
MILLIONS, DENSITY = (10, 40), 10  # of generated surveys' points, and their number a square metre
STRIP = 250.0  # metres: the width of a generated flight line
METHOD = """\
## Maps and surveys

Each file is scored alone against its own classes: those of the ISPRS filter test (Sithole and Vosselman), and
those of each other tile's publisher. PDAL's SMRF has its default settings, and the points in metres. Files
marked * were set aside before the filter's options were chosen."""


def accuracy(data: Path) -> Table:
    settings = EvalSettings(str(data / "surveys"), methods="dpcp,smrf")
    summary = Plan.of(settings).summarise()
    if summary.failures:
        sys.exit(str(summary.failures[0]))
    files = {Path(name): (by["dpcp"], by["smrf"]) for name, by in sorted(summary.sequences.items())}

    def row(name: str, pairs: list[tuple[Totals, Totals]]) -> list[str]:
        wanted = [(side, score) for score in ("kappa", "type_1", "type_2") for side in (0, 1)]
        return [name, *(f"{100 * np.mean([pair[k].mean(s) for pair in pairs]):.1f}" for k, s in wanted)]

    isprs = {path.stem: pair for path, pair in files.items() if path.parent.name == "isprs"}
    aside = [pair for name, pair in isprs.items() if name in SET_ASIDE]
    rows = [
        row(f"ISPRS, mean of {len(isprs)}", [*isprs.values()]),
        row(f"ISPRS, mean of {len(aside)} *", aside),
    ]
    others = {path.stem: pair for path, pair in files.items() if path.stem not in isprs}
    rows += [row(name + " *" * (name in SET_ASIDE), [pair]) for name, pair in others.items()]
    header = ["File", "Kappa", "SMRF's", "Type I", "SMRF's", "Type II", "SMRF's"]
    return Table("Ground, %", header, rows)


def wide_tile(data: Path) -> Table:
    path = data / "surveys" / WIDE_TILE
    rows = [
        ["Reference ground within 0.2 m of the terrain model", f"{on_the_model(path):.1%}"],
        ["Labels that change when the tiles' borders move", f"{moved_labels(path):.3%}"],
    ]
    return Table(f"The 1 km tile, {WIDE_TILE}", ["", "Figure"], rows)


def noise(data: Path) -> Table:
    rows = []
    for name in NOISY_TILES:
        scan = roadplane.read(next((data / "surveys").rglob(f"{name}.laz")))
        ground = own.classed_as_ground(scan)
        for kind, change in {"none": lambda points, some, _: (points, some & False), **trials.NOISES}.items():
            points, moved = change(scan.points, ground, np.random.default_rng(100))
            result = roadplane.detect(points, scene="map", up="z")
            shares = result.ground[ground & ~moved], result.noise[moved], result.noise[~moved]
            figures = (f"{100 * share.mean():.2f}" if len(share) else "" for share in shares)
            rows.append([name + " *" * (name in SET_ASIDE), kind, *figures])
    note = (
        "Ground points, 1% of the tile, are moved 0.5 to 5 m down: singly, in clumps, or in slabs that sink "
        "as one. Or 5% of all points go 2 to 60 m over their surroundings. The IGN tiles have 30 points a "
        "square metre, and the ISPRS sample has one."
    )
    header = ["File", "Noise", "Ground found", "Noise marked", "Real points marked"]
    return Table("Noise, %", header, rows, note, names=2)


def whole_command(data: Path) -> Table:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "dense.laz"), Path(folder, "out", "dense.laz")
        trials.repeat_tile(data / "surveys" / f"{NOISY_TILES[0]}.laz", source, 8)
        ours = [*ROADPLANE, "detect", source, "--save", "laz", "--force", "-o", target.parent]
        commands = {
            "roadplane --only-classes": [*ours, "--only-classes"],
            "roadplane, with label and height": ours,
            "PDAL's SMRF": ["pdal", "translate", source, target, "smrf", "--writers.las.forward=all"],
        }
        for name, command in commands.items():
            _, spent, most = watched(*command)
            growth = target.stat().st_size / source.stat().st_size
            rows.append([name, f"{spent:.1f}", f"{most:.0f}", f"{growth:.2f}×"])
    title = "The whole command, LAZ to LAZ, on 4.7 million points at 29 a square metre"
    return Table(title, ["", "Processor seconds", "MB", "Size over the input's"], rows)


def on_the_model(path: Path) -> float:
    """By the value of the cell that holds each point."""
    scan = roadplane.read(path)
    ground = scan.points[own.classed_as_ground(scan)]
    with tempfile.TemporaryDirectory() as folder:
        survey.save_dtm(Path(folder, "dtm.tif"), scan, roadplane.detect(scan, classes="ignore"))
        with rasterio.open(Path(folder, "dtm.tif")) as image:
            rows, columns = rasterio.transform.rowcol(image.transform, ground[:, 0], ground[:, 1])
            z = image.read(1)[np.clip(rows, 0, image.height - 1), np.clip(columns, 0, image.width - 1)]
    return float(np.mean(np.abs(z - ground[:, 2]) <= 0.2))


def moved_labels(path: Path) -> float:
    """The most, between one tile in memory and two layouts of streamed tiles."""
    whole = roadplane.detect(roadplane.read(path), classes="ignore").labels
    return max(
        float(np.mean(done.whole()[1].labels != whole))
        for corner in ((0, 0), (201, 333))
        for _, done in survey.classify(
            [path], settings=roadplane.Settings(classes="ignore"), tiling=Tiling(corner, 512)
        )
        if isinstance(done, survey.Classified)
    )


def road(_: Path) -> Table:
    rows = []
    for seed in ROUTES:
        scans = list(Drive(random_route(seed), Sensor.named("32", columns=450), seed, frames=201, step=5))
        points = np.vstack([one.scan.points @ one.pose[:3, :3].T + one.pose[:3, 3] for one in scans])
        intensity = np.concatenate([one.scan.fields["intensity"] for one in scans])
        scan, classes = (
            roadplane.Scan(points, {"intensity": intensity}),
            np.hstack([s.classes for s in scans]),
        )
        found = survey.with_road(scan, roadplane.detect(scan), np.array([one.pose for one in scans]))
        f1s = scores.ground_f1(classes, found.ground), scores.road_f1(classes, found.road)
        rows.append([f"Route {seed}", f"{len(points):,}", *(f"{100 * f1:.1f}" for f1 in f1s)])
    note = (
        "Each is a simulated drive of 1 km with bends, hills and junctions: 32 beams, and a scan every 5 m."
    )
    return Table("Road in a vehicle's map, %", ["Map", "Points", "Ground F1", "Road F1"], rows, note)


def profiles(_: Path) -> Table:
    errors, possible = defaultdict(list), Counter[str]()
    for seed in ROADS:
        made = road_trials.Road(seed)
        scan, poses = made.mapped()
        result = survey.with_road(scan, roadplane.detect(scan, scene="map"), poses)
        table = survey.profile_of(scan, result, poses).table
        true = made.truth(table["station"])
        for name in road_trials.TOLERANCES:
            errors[name] += list(
                np.nan_to_num(np.abs(table[name] - true[name]), nan=np.inf)[np.isfinite(table[name])]
            )
            possible[name] += np.isfinite(true[name]).sum()
        along, _, beyond = made.off_kerb(np.concatenate(result.edges))
        errors["edges from the kerb"] += list(np.abs(beyond[(along > 0) & (along < made.length)]))
        errors["kerb's step in a 5 cm terrain model"] += list(made.step_errors(scan, result))
    rows = []
    for name, found in errors.items():
        told = f"{100 * len(found) / possible[name]:.0f}" if name in possible else ""
        rows.append([name, told, *(f"{error:.3f}" for error in np.quantile(found, [0.5, 0.9]))])
    note = (
        f"{len(ROADS)} generated roads of 100 m with bends, ruts, gantries and parked cars: 300 points a "
        "square metre, and 4 mm of noise. Errors are percentage points for grade and slopes, and else metres."
    )
    return Table(
        "The road's profile", ["Figure", "Stations told, %", "Median error", "Nine in ten within"], rows, note
    )


def halves(data: Path) -> Table:
    folder, tables = next(data.rglob("kitti_00run")), []
    scans, poses = (
        [*map(roadplane.read, sorted(folder.rglob("*.bin")))],
        read_poses(folder / "poses.txt").matrices,
    )
    for first in (0, 1):
        half = list(zip(scans, poses, strict=True))[first::2]
        points = np.vstack([one.points @ pose[:3, :3].T + pose[:3, 3] for one, pose in half])
        scan = roadplane.Scan(points, {"intensity": np.hstack([one.fields["intensity"] for one, _ in half])})
        result = survey.with_road(scan, roadplane.detect(scan, scene="map"), poses)
        tables.append(survey.profile_of(scan, result, poses).table)
    gaps = {name: np.abs(tables[0][name] - tables[1][name]) for name in road_trials.TOLERANCES}
    told = {name: gap[np.isfinite(gap)] for name, gap in gaps.items() if np.isfinite(gap).any()}
    rows = [[name, str(len(gap)), f"{np.median(gap):.3f}", f"{gap.max():.3f}"] for name, gap in told.items()]
    note = (
        f"Maps of the even and of the odd scans, over {len(tables[0])} stations. The first five and the "
        "last five share no station, since a scanner does not see the road under it."
    )
    return Table(
        "The halves of KITTI's drive",
        ["Figure", "Stations in both", "Median difference", "Greatest"],
        rows,
        note,
    )


def generate(path: Path, count: int) -> None:
    """A square of hills, houses and trees, in flight lines. `user_data` is 1 on the ground."""
    side, random = np.sqrt(count / DENSITY), np.random.default_rng(0)
    lines = int(np.ceil(side / STRIP))
    header = laspy.LasHeader(point_format=0)
    header.offsets, header.scales = np.array([456e3, 543e4, 0]), np.full(3, 0.01)
    with laspy.open(path, "w", header=header) as writer:
        for start in range(0, count, 10**6):
            line, along = np.divmod(np.arange(start, min(start + 10**6, count)) * (lines / count), 1)
            x, y = along * side, (line + random.random(len(line))) * (side / lines)
            crowns = (random.random(len(x)) < 0.2) * random.uniform(1, 15, len(x))
            above = np.where((x % 40 < 15) & (y % 50 < 20), 8, crowns)
            z = 200 + 40 * np.sin(x / 300) * np.cos(y / 410) + 3 * np.sin(x / 40) * np.cos(y / 55) + above
            records = laspy.ScaleAwarePointRecord.zeros(len(x), header=header)
            records.x, records.y, records.z = x + 456e3, y + 543e4, z + random.normal(0, 0.02, len(x))
            records.user_data = (above == 0).astype(np.uint8)
            writer.write_points(records)


def sizes(_: Path) -> Table:
    rows = []
    for count in (10**6 * number for number in MILLIONS):
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "land.las"), Path(folder, "out")
            generate(source, count)
            flags = ["--save", "las,dtm", "--jobs", "2", "-o", str(output)]
            seconds, spent, most = watched(*ROADPLANE, "detect", source, *flags)
            with laspy.open(output / source.name) as reader:
                right = sum(int(is_right(records).sum()) for records in reader.chunk_iterator(10**6))
        times = f"{seconds:.0f}", f"{1e6 * spent / count:.2f}"
        rows.append([f"{count:,}", *times, f"{most / 1000:.2f}", f"{right / count:.2%}"])
    header = ["Points", "Seconds", "Processor µs a point", "GB, all processes", "Labels right"]
    return Table(f"Saving las and dtm with two workers, {DENSITY} points a square metre", header, rows)


def is_right(records: laspy.ScaleAwarePointRecord) -> NDArray[np.bool_]:
    return np.asarray((np.asarray(records.classification) == 2) == (records.user_data == 1))


if __name__ == "__main__":
    parts = accuracy, profiles, wide_tile, noise, whole_command, road, halves, sizes
    benchmark_parts.main(__doc__, METHOD, *parts)
