"""Fit the score that decides a cloud's frame. Needs `pip install torch`; docs/detector.md tells more.

The shipped model has seen no real scan. Fit it again after a change to the proposals or their features.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
import torch
from frame_training import examples, fitting
from tqdm import tqdm

from roadplane.detection.frame import score

# The tests and the benchmark use seeds below this.
FIRST_SEED = 10_000
# The first so many places are only scored.
SET_ASIDE = 600


@click.command(help=__doc__)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default=score.SHIPPED)
@click.option("--places", type=click.IntRange(2 * SET_ASIDE), default=16_000, help="To simulate.")
@click.option("--epochs", type=click.IntRange(1), default=24)
@click.option("-j", "--jobs", type=click.IntRange(1), help="Cores to use (default: all).")
def main(output: Path, places: int, epochs: int, jobs: int | None) -> None:
    drawn = range(examples.FIRST_DRAWN, examples.FIRST_DRAWN + places * 3 // 20)
    thinned = range(examples.FIRST_THINNED, examples.FIRST_THINNED + places * 3 // 80)
    seeds = [*range(FIRST_SEED, FIRST_SEED + places), *drawn, *thinned]
    with ProcessPoolExecutor(jobs) as pool:
        made = pool.map(examples.simulated, seeds, chunksize=20)
        found = list(tqdm(made, "Simulating", len(seeds), disable=None))
    unseen, seen = (
        fitting.Examples([one for some in part for one in some])
        for part in (found[:SET_ASIDE], found[SET_ASIDE:])
    )
    torch.manual_seed(0)
    torch.set_num_threads(1)  # more would change the sums' order, and so the weights
    learner = fitting.Score(seen)
    for _ in tqdm(fitting.fit(learner, seen, epochs), "Fitting", epochs, disable=None):
        pass
    np.savez_compressed(output, **learner.arrays())
    loss = learner.eval().losses(unseen, torch.arange(len(unseen.counts)))[-1].mean()
    click.echo(f"Wrote {output}. The loss on the places that were set aside is {loss:.3f}.")


if __name__ == "__main__":
    main()
