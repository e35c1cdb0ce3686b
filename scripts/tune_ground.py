"""Show what each of the ground's options does to the scores, a quarter lower and a third higher.

The options were chosen from this table, as round numbers, with every labelled scan in view.

python scripts/tune_ground.py [--data DIR] [OPTION...]
"""

from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import click
import detector_trials as trials
import numpy as np

from roadplane import Scan, detect
from roadplane.datasets import nuscenes, semantickitti, streets
from roadplane.datasets.labelled import KITTI, data_folder
from roadplane.detection.ground import pipeline as ground
from roadplane.evaluation import obstacles as things
from roadplane.evaluation import scores

NUMBERS = [
    name for name, v in vars(ground.OPTIONS).items() if isinstance(v, float | int) and name != "clearance"
]
FACTORS = (0.75, 1.33)
HEADER = ("KITTI", "nuScenes", "streets", "hills", "road lost", *things.KINDS)


def ground_of(scan: Scan) -> np.ndarray:
    return detect(scan, road=False).ground


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NUMBERS))
@click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
def main(names: tuple[str, ...], data: str | None) -> None:
    kitti, sparse, others = (
        list(source.load(data_folder(data))) for source in (semantickitti, nuscenes, streets)
    )
    places = defaultdict(list)
    for one in others:
        places[one.name.split("/")[0]].append(one)
    changed = [scan for one in kitti for scan in things.place(one, KITTI)]
    hills = [trials.hill_ahead(grade, "16", seed) for grade in (0.1, 0.16, -0.12) for seed in range(40, 58)]

    def f1(scans: list) -> float:
        return float(np.mean([scores.ground_f1(one.classes, ground_of(one.scan)) for one in scans]))

    def measure() -> np.ndarray:
        by_place = [f1(scans) for place, scans in places.items() if place not in streets.ROAD_ONLY]
        tally = trials.low_obstacles(ground_of, changed, kitti)
        shares = [
            f1(kitti),
            f1(sparse),
            np.mean(by_place),
            np.mean(list(map(trials.hill_kept, hills))),
            tally.road_lost,
            *map(tally.found, things.KINDS),
        ]
        return 100 * np.array(shares)

    shipped = measure()
    click.echo(" " * 34 + "".join(f"{title:>10}" for title in HEADER))
    click.echo(f"{'as shipped':34}" + "".join(f"{value:10.2f}" for value in shipped))
    for name in names or NUMBERS:
        value = getattr(ground.OPTIONS, name)
        for tried in (type(value)(factor * value) for factor in FACTORS):
            with patch.object(ground, "OPTIONS", replace(ground.OPTIONS, **{name: tried})):
                changes = "".join(f"{change:+10.2f}" for change in measure() - shipped)
            click.echo(f"{f'{name}={tried:.3g}':34}{changes}")


if __name__ == "__main__":
    main()
