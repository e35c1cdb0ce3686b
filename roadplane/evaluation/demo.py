"""The demo: the real detector on a simulated street, scored against its true labels."""

import time
from dataclasses import dataclass
from pathlib import Path

from roadplane import formats
from roadplane.batch import outputs, summary
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import Crossing, Sensor, Side, Street, simulate
from roadplane.detection import Result, detect
from roadplane.display import poster
from roadplane.evaluation import scores

NAME = "simulated-street"


@dataclass(frozen=True, eq=False)
class Demo:
    street: LabelledScan
    result: Result
    seconds: float

    def text(self) -> str:
        figures = summary.figures(self.result, "m", self.seconds)
        agreement = {
            "ground F1": f"{scores.ground_f1(self.street.classes, self.result.ground):.1%}",
            "road F1": f"{scores.road_f1(self.street.classes, self.result.road):.1%}",
        }
        heading = "Agreement with the true labels (real streets are harder):"
        return f"{summary.describe(NAME, figures)}\n{summary.listing(heading, agreement)}"

    def save(self, folder: Path) -> tuple[Path, Path]:
        """Write the labelled cloud and the picture, and return their paths."""
        scan, cloud, picture = self.street.scan, folder / f"{NAME}.ply", folder / f"{NAME}.png"
        outputs.save("ply", cloud, formats.annotated(scan, {"true_class": self.street.classes}), self.result)
        poster.save(picture, scan.points, self.result, "roadplane on a simulated street")
        return cloud, picture


def run() -> Demo:
    street = junction()
    started = time.perf_counter()
    result = detect(street.scan)
    return Demo(street, result, time.perf_counter() - started)


def junction() -> LabelledScan:
    """A busy junction, open on the side that the picture looks from, scanned high enough to show trees."""
    street = Street(
        left=Side(pavement=3.0, parked=0.4),
        right=Side(pavement=2.2, lawn=5.0, bank=0.1, frontage="open"),
        crossing=Crossing(ahead=14.0, arms="left"),
        cars=8,
        people=14,
        trees=7,
    )
    return simulate(street, Sensor(beams=96, columns=1400, lowest=-30.0, highest=12.0), seed=3)
