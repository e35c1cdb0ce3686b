"""Tries each of the terrain's options a half higher and a third lower, and keeps what raises the mean kappa.

python scripts/tune_terrain.py DATA/surveys. The defaults are rounded from such runs, where they did not harm
the generated lands of tests/terrain, or lower another tile's kappa by 1.
The samples in SET_ASIDE took no part.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmark_surveys import SET_ASIDE
from sklearn.metrics import cohen_kappa_score

import roadplane
from roadplane.detection.terrain import find_terrain
from roadplane.detection.terrain.options import TerrainOptions

WORTH_KEEPING = 0.05


def main(surveys: Path) -> None:
    paths = [path for path in sorted(surveys.glob("isprs/*.laz")) if path.stem not in SET_ASIDE]
    scans = [roadplane.read(path) for path in [*paths, surveys / "ign_77055_627755.laz"]]

    def score(options: TerrainOptions) -> float:
        found = [find_terrain(scan.points, options=options).labels == 1 for scan in scans]
        truths = [scan.fields["classification"] == 2 for scan in scans]
        return 100 * float(np.mean(list(map(cohen_kappa_score, truths, found))))

    options = TerrainOptions()
    best = score(options)
    print(f"defaults: {best:.2f}")
    for name in [name for name in vars(options) if name != "clearance"]:
        for factor in (1.5, 1 / 1.5):
            while True:
                tried = replace(options, **{name: getattr(options, name) * factor})
                if (kappa := score(tried)) < best + WORTH_KEEPING:
                    break
                options, best = tried, kappa
                print(f"{name} = {getattr(options, name):.3g}: {best:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
