"""Show what each of the ground's options does to the scores, a quarter lower and a third higher.

The options were chosen from this table, as round numbers, with every labelled scan in view.

python scripts/tune_ground.py [--data DIR] [STAGE...]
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
from roadplane.detection import following, labelling, obstacles
from roadplane.evaluation import obstacles as things
from roadplane.evaluation import scores

STAGES = {"following": following, "obstacles": obstacles, "labelling": labelling}
FACTORS = (0.75, 1.33)
HEADER = ("KITTI", "nuScenes", "streets", "road lost", *things.KINDS)


def ground_of(scan: Scan) -> np.ndarray:
    return detect(scan, road=False).ground


@click.command(help=__doc__)
@click.argument("stages", nargs=-1, type=click.Choice(list(STAGES)))
@click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
def main(stages: tuple[str, ...], data: str | None) -> None:
    kitti, sparse, others = (
        list(source.load(data_folder(data))) for source in (semantickitti, nuscenes, streets)
    )
    places = defaultdict(list)
    for one in others:
        places[one.name.split("/")[0]].append(one)
    changed = [scan for one in kitti for scan in things.place(one, KITTI)]

    def f1(scans: list) -> float:
        return float(np.mean([scores.ground_f1(one.classes, ground_of(one.scan)) for one in scans]))

    def measure() -> np.ndarray:
        by_place = [f1(scans) for place, scans in places.items() if place not in streets.ROAD_ONLY]
        tally = trials.low_obstacles(ground_of, changed, kitti)
        shares = [f1(kitti), f1(sparse), np.mean(by_place), tally.road_lost, *map(tally.found, things.KINDS)]
        return 100 * np.array(shares)

    shipped = measure()
    click.echo(" " * 34 + "".join(f"{title:>10}" for title in HEADER))
    click.echo(f"{'as shipped':34}" + "".join(f"{value:10.2f}" for value in shipped))
    for name in stages or STAGES:
        stage = STAGES[name]
        for option, value in vars(stage.OPTIONS).items():
            for factor in FACTORS if isinstance(value, float | int) and option != "clearance" else ():
                tried = type(value)(factor * value)
                with patch.object(stage, "OPTIONS", replace(stage.OPTIONS, **{option: tried})):
                    changes = "".join(f"{change:+10.2f}" for change in measure() - shipped)
                click.echo(f"{f'{name}.{option}={tried:.3g}':34}{changes}")


if __name__ == "__main__":
    main()
