"""Measure phantoms, noise and free space, and print Markdown.

python scripts/benchmark_planning.py [--data DIR]
"""

from pathlib import Path

import click
import numpy as np
import planning_trials as trials
from detector_trials import percent

from roadplane import detect
from roadplane.datasets.labelled import data_folder
from roadplane.evaluation.table import Table

INTRODUCTION = """\
## Phantoms and free space

`scripts/planning_trials.py` defines the trials. These scans were in view when the options were chosen."""


def places(data: Path) -> Table:
    rows = []
    for place, patterns in trials.PLACES.items():
        phantoms, lanes, shares = [], [], []
        for truth in trials.scans(data, *patterns):
            result = detect(truth.cloud)
            phantoms.append(len(trials.phantoms(truth, result)) > 0)
            lanes.append(trials.free_lane(truth, result))
            shares.append(trials.marked(truth, result))
        flakes, things = np.transpose(shares)
        free = percent([lane for lane in lanes if lane is not None])
        snow = percent(flakes) if place == "Snow" else "–"
        rows.append([place, f"{sum(phantoms)} of {len(phantoms)}", free, percent(things, 2), snow])
    note = (
        "A phantom is a blocked cell in a lane 2.4 m wide, from 3 to 30 m ahead, on true road and over 1 m "
        "from anything else. The free share is of that lane from 6 to 25 m, in the scans where it is open."
    )
    header = [
        "Scans",
        "With a phantom",
        "Open lane free %",
        "Real things called noise %",
        "Flakes called noise %",
    ]
    return Table("Real scans", header, rows, note)


def changed(data: Path) -> Table:
    scans, rows = list(trials.scans(data, trials.PLACES["SemanticKITTI"][0])), []
    for rate in (3, -3, 6, -6):
        tilted = [trials.pitching(truth, rate) for truth in scans]
        count = sum(len(trials.phantoms(truth, detect(truth.cloud, road=False))) > 0 for truth in tilted)
        rows.append([f"Pitching by {rate}°/s, seam ahead: scans with a phantom", f"{count} of {len(scans)}"])
    for every in (2, 4):
        wrong, freed = np.sum([trials.freed_wrongly(truth, every) for truth in scans], axis=0)
        rows.append(
            [
                f"{64 // every} rings: freed cells that hold an obstacle seen by all 64, %",
                percent(wrong / freed, 2),
            ]
        )
    return Table("SemanticKITTI, changed", ["Trial", "Result"], rows)


@click.command(help=__doc__)
@click.option("--data", metavar="DIR")
def main(data: str | None) -> None:
    tables = (table(data_folder(data)).markdown() for table in (places, changed))
    click.echo("\n\n".join([INTRODUCTION, *tables]))


if __name__ == "__main__":
    main()
