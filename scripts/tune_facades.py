"""Shows what each number in terrain/facades.py does to the ground of simulated vehicles' maps.

The numbers were chosen by such trials, on other seeds and on real drives merged by their poses.
"""

from unittest.mock import patch

import numpy as np

from roadplane.datasets.classes import GROUND
from roadplane.datasets.street import random_map
from roadplane.detection.terrain import facades, find_terrain

SEEDS = range(7000, 7016)
NAMES = ("IN_LINES", "IN_SIGHT", "TALL", "OPEN", "INLAND", "STEP", "GRADE", "SHRINKING", "ABOUT")


def main() -> None:
    maps = [random_map("slam", seed) for seed in SEEDS]
    truth = np.concatenate([np.isin(one.classes, GROUND) for one in maps])

    def errors() -> str:
        found = np.concatenate([find_terrain(one.points).labels == 1 for one in maps])
        return f"{np.sum(truth & ~found):,} points missed, {np.sum(found & ~truth):,} falsely ground"

    print(f"defaults: {errors()}, of {len(truth):,}")
    for name in NAMES:
        usual = getattr(facades, name)
        for value in (type(usual)(usual * factor) for factor in (0.75, 1.25)):
            with patch.object(facades, name, value):
                print(f"{name} = {value:.3g}: {errors()}")


if __name__ == "__main__":
    main()
