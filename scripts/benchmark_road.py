"""Measure the road network beyond what `roadplane eval` does, and print Markdown.

python scripts/benchmark_road.py [--data DIR] [--model FILE] [PART...]
"""

import importlib
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from detector_trials import percent
from scipy.spatial.transform import Rotation

from roadplane import NoGroundError, Scan, Settings, _native, detect
from roadplane.datasets import classes, nuscenes, semantickitti
from roadplane.datasets.labelled import LabelledScan, data_folder
from roadplane.datasets.street import SCENES, random_scene, simulate
from roadplane.detection.road import inputs, model
from roadplane.evaluation import scores
from roadplane.evaluation.speed import one_core
from roadplane.evaluation.table import Table

# No scan of these was looked at or scored while the simulator and the network were designed.
SET_ASIDE = ("03", "05", "00/000850", "nuscenes/", "nuscenes_scene0005", "ika_ika2")
FIRST_SEED, SEEDS_A_SCENE = 10**6, 8
FAR = (30, 50)
ROUNDS = 100
INTRODUCTION = """## The road network

The weights come from simulation alone. The simulator was shaped by the network's failures on the real
scans, apart from those set aside. F1 is a mean over scans, but by range it is of all their points.
"""


def road_of(scan: Scan, settings: Settings) -> np.ndarray:
    try:
        return detect(scan, settings).road
    except NoGroundError:
        return np.zeros(len(scan.points), bool)


def places(data: Path, settings: Settings) -> Table:
    scans = [*semantickitti.load(data), *semantickitti.load(data / "streets")]
    scans += [LabelledScan(f"nuscenes/{one.name}", one.scan, one.classes) for one in nuscenes.load(data)]
    found = defaultdict(list)
    for one in scans:
        pair = [
            scores.road_f1(one.classes, road_of(scan, settings)) for scan in (one.scan, Scan(one.scan.points))
        ]
        aside = one.name.startswith(SET_ASIDE)
        found[(one.name if one.name in SET_ASIDE else one.name.partition("/")[0], aside)].append(pair)
    rows = []
    for (place, aside), pairs in found.items():
        lit, unlit = zip(*pairs, strict=True)
        rows.append(
            [place, "yes" if aside else "", str(len(lit)), percent(lit), percent(min(lit)), percent(unlit)]
        )
    return Table("Road F1 by place", ["Place", "Set aside", "Scans", "Mean", "Worst", "No intensity"], rows)


def changes(data: Path, settings: Settings) -> Table:
    random, scans = np.random.default_rng(0), list(semantickitti.load(data))
    ways: dict[str, Callable[[Scan], Scan]] = {
        "as recorded": lambda scan: scan,
        "any heading": lambda scan: Scan(
            Rotation.from_euler("z", random.uniform(0, 7)).apply(scan.points), scan.fields
        ),
        "intensity × 255": lambda scan: Scan(scan.points, {"intensity": 255 * scan.fields["intensity"]}),
        "no intensity": lambda scan: Scan(scan.points),
        "map coordinates": lambda scan: Scan(scan.points + np.array([456e3, 543e4, 115]), scan.fields),
        "a quarter of the size": lambda scan: Scan(scan.points / 4, scan.fields),
        "1.5 cm more noise": lambda scan: Scan(random.normal(scan.points, 0.015), scan.fields),
    }
    ranges = np.concatenate([np.linalg.norm(one.scan.points[:, :2], axis=1) for one in scans])
    far = (ranges > FAR[0]) & (ranges < FAR[1])
    truth, rows = np.concatenate([one.classes for one in scans]), []
    for name, way in ways.items():
        roads = [road_of(way(one.scan), settings) for one in scans]
        f1s = [scores.road_f1(one.classes, road) for one, road in zip(scans, roads, strict=True)]
        distant = scores.road_f1(truth[far], np.concatenate(roads)[far])
        rows.append([name, percent(f1s), percent(min(f1s)), percent(distant)])
    return Table("Road F1 on SemanticKITTI", ["Scans", "Mean", "Worst", f"At {FAR[0]} to {FAR[1]} m"], rows)


def steadiness(data: Path, settings: Settings) -> Table:
    random, found = np.random.default_rng(0), defaultdict(list)
    for one in semantickitti.load(data):
        cloud = np.c_[one.scan.points, one.scan.fields["intensity"]]
        road, ranges = detect(cloud, settings).road, np.linalg.norm(cloud[:, :3], axis=1)
        strays = np.exp(2j * np.pi * random.random(8)) * ranges.max() * np.linspace(0.15, 1.2, 8)
        turn = np.eye(4, dtype=np.float32)
        turn[:3, :3] = Rotation.from_euler("z", random.uniform(0, 7)).as_matrix()
        trials = [("a point added", np.vstack([cloud, (at.real, at.imag, 0, 0)]), road) for at in strays]
        for index in ranges.argmax(), *random.integers(len(cloud), size=7):
            trials.append(("a point dropped", np.delete(cloud, index, 0), np.delete(road, index)))
        trials += [("a mirror image", cloud * signs, road) for signs in ((-1, 1, 1, 1), (1, -1, 1, 1))]
        for name, changed, before in [*trials, ("any heading", cloud @ turn, road)]:
            after = detect(np.float32(changed), settings).road[: len(before)]
            found[name].append(100 * (after ^ before).sum() / (after | before).sum())
    rows = [
        [name, str(len(all_)), f"{np.mean(all_):.2f}%", f"{max(all_):.2f}%"] for name, all_ in found.items()
    ]
    return Table("The share of SemanticKITTI's road that changes", ["With", "Trials", "Mean", "Worst"], rows)


def simulated(data: Path, settings: Settings) -> Table:
    rows = []
    for kind in SCENES:
        seeds = range(FIRST_SEED, FIRST_SEED + SEEDS_A_SCENE)
        made = (simulate(*random_scene(kind, seed), seed) for seed in seeds)
        seen = [one for one in made if np.isin(one.classes, classes.ROAD).mean() > 0.03]
        rows.append(
            [kind, percent([scores.road_f1(one.classes, road_of(one.scan, settings)) for one in seen])]
        )
    return Table("Road F1 on simulated scenes with 3% of their points on the road", ["Scene", "Mean"], rows)


def kernels(data: Path, settings: Settings) -> Table:
    """With `pip install onnx onnxruntime`, it also times the same layers there."""
    layers = model.load(settings.model).layers
    image = np.random.default_rng(0).integers(-63, 64, (inputs.WINDOW, inputs.WINDOW, 8), np.int8)
    builds = {path: importlib.import_module(f"roadplane._native.{path}") for path in _native.PATHS}
    runs = {f"ours, {path}": partial(build.RoadNetwork(layers).run, image) for path, build in builds.items()}
    try:
        runs |= {f"onnxruntime, {kind}": in_onnxruntime(layers, image, kind) for kind in ("float32", "int8")}
    except ImportError:
        click.echo("onnxruntime or onnx is not installed, and is left out.", err=True)
    rows = []
    with one_core():
        for name, run in runs.items():
            times = np.diff([(run(), time.process_time())[1] for _ in range(ROUNDS)])
            rows.append([name, f"{1000 * np.median(times):.2f}"])
    return Table("The network alone, on one core", ["Kernel", "ms"], rows)


def in_onnxruntime(layers: tuple[model.Layer, ...], image: np.ndarray, kind: str) -> Callable[[], object]:
    """The same shapes and weights, for timing only: gains and biases are left out."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    whole, nodes, kept = kind == "int8", [], []
    constants = {
        "twice": np.float32([1, 1, 2, 2]),
        "step": np.float32(0.01),
        "u": np.uint8(0),
        "i": np.int8(0),
    }

    def add(operator: str, *sources: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, sources, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    last = "image"
    for number, (weights, _, _) in enumerate(layers):
        size, name = weights.shape[1], f"w{number}"
        constants[name] = (
            weights.transpose(0, 3, 1, 2) if whole else weights.transpose(0, 3, 1, 2) / np.float32(999)
        )
        kept += [last] * (size == 2)
        shape = {"strides": [2 - size % 2] * 2, "pads": [(size - 1) // 2] * 4}
        if whole:
            last = add("QLinearConv", last, "step", "u", name, "step", "i", "step", "u", **shape)
        else:
            last = add("Relu", add("Conv", last, name, **shape))
        if size == 1 and kept:
            pair = kept.pop(), add("Resize", last, "", "twice")
            if whole:
                terms = [part for one in pair for part in (one, "step", "u")]
                last = add("QLinearAdd", *terms, "step", "u", domain="com.microsoft")
            else:
                last = add("Add", *pair)
    given = image.transpose(2, 0, 1)[None].astype(np.uint8 if whole else np.float32, order="C")
    element = TensorProto.UINT8 if whole else TensorProto.FLOAT
    ends = (
        [helper.make_tensor_value_info("image", element, given.shape)],
        [helper.make_tensor_value_info(last, element, None)],
    )
    used = {source for node in nodes for source in node.input}
    stored = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items() if name in used
    ]
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_model(
        helper.make_graph(nodes, "road", *ends, stored), opset_imports=sets, ir_version=8
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return partial(
        onnxruntime.InferenceSession(graph.SerializeToString(), options).run, None, {"image": given}
    )


PARTS = {part.__name__: part for part in (places, changes, steadiness, simulated, kernels)}


@click.command(help=__doc__)
@click.option("--data", metavar="DIR")
@click.option("--model", "path", metavar="FILE", default="")
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data: str | None, path: str, parts: tuple[str, ...]) -> None:
    click.echo(INTRODUCTION)
    for part in parts or PARTS:
        click.echo(PARTS[part](data_folder(data), Settings(model=path)).markdown() + "\n")


if __name__ == "__main__":
    main()
