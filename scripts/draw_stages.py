"""Draw docs/figures/stages.png: each of the detector's stages, on a simulated street."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from roadplane import detect
from roadplane.datasets.street import Crossing, Sensor, Street, Thing, simulate
from roadplane.detection.frame import plane, sample

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "figures" / "stages.png"
REACH = 24
# Non-ground, road, other ground and unknown.
CLASSES = ListedColormap(["#555555", "#2b7bba", "#f0a030", "#ffffff"])


def main() -> None:
    things = Thing("pallet", 9, 0.5, 1.2, 1.0, 0.15), Thing("pit", -8, 1, 1.5, 1.5, 0.2)
    scan = simulate(Street(hill=0.06, crossing=Crossing(ahead=16), things=things), Sensor()).scan
    result, drawn = detect(scan), sample.draw(scan.points, 1.0)
    cells = plane.underfoot(drawn.rows, drawn.origin, (0, 0, 1), 0.1).rows
    x, y, _ = scan.points.T
    figure = Figure(figsize=(14, 6.8), layout="constrained")
    panels = iter(figure.subplots(2, 4).flat)

    def panel(title: str, from_above: bool = True):
        axes = next(panels)
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_box_aspect(1)
        if from_above:
            axes.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH), xlabel="x, m", ylabel="y, m")
        return axes

    sampled = drawn.rows.T + drawn.centre
    axes = panel("1. The sample; cells underfoot")
    axes.scatter(*sampled.T[:2], s=1, c="#aaaaaa")
    axes.scatter(*cells[:2], s=4, c="#c02020")

    axes, ends = panel("2. DPCP's plane, from the side", from_above=False), np.array([-REACH, REACH])
    axes.scatter(*sampled.T[::2], s=1, c="#aaaaaa")
    axes.scatter(*cells[::2], s=4, c="#c02020")
    a, _, c, d = detect(scan, road=False).plane.coefficients
    axes.plot(ends, -(a * ends + d) / c, c="black", lw=1)
    axes.set(xlim=ends, ylim=(-3, 1.5), xlabel="x, m", ylabel="z, m")

    lowest = result.surface.grid.sort(scan.points).lowest
    for title, field in (
        ("3. Each cell's lowest point", lowest),
        ("4. The surface", result.surface.elevations),
    ):
        axes = panel(title, from_above=False)
        image = axes.imshow(field, origin="lower", vmin=-1, vmax=1, cmap="Spectral_r")
        axes.set(xlabel="column", ylabel="row")
    figure.colorbar(image, label="m over the plane", shrink=0.8)

    panel("5. Ground; a pallet and a pit").scatter(x, y, s=0.8, lw=0, c=result.ground, cmap=CLASSES, vmax=3)
    axes = panel("6. The road's score")
    dots = axes.scatter(x[result.ground], y[result.ground], s=0.8, lw=0, c=result.road_score[result.ground])
    figure.colorbar(dots, shrink=0.8)
    axes = panel("7. Labels and edges")
    axes.scatter(x, y, s=0.8, lw=0, c=result.labels, cmap=CLASSES, vmax=3)
    for line in result.edges:
        axes.plot(*line.T[:2], c="black", lw=1.2)
    classes = result.grid(0.4, REACH).classes.clip(0, 3)
    panel("8. The planner's grid").imshow(
        classes, CLASSES, origin="lower", vmax=3, extent=[-REACH, REACH] * 2
    )

    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
