"""Train the road network. Needs `pip install torch`; docs/road.md tells more.

    python scripts/train_road_model.py                            the shipped model, from simulation alone
    python scripts/train_road_model.py --scans DIR -o mine.npz    the shipped model, fitted to your scans

The shipped model has seen no real scan, so it is free of their licences. Train it again after a change to
its inputs, or a large one to the ground that they are measured on.
"""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from road_training import examples, fitting, network
from tqdm import tqdm

from roadplane import RoadplaneError, Settings
from roadplane.datasets.labelled import LabelledScan
from roadplane.detection.road import model
from roadplane.evaluation import sequences
from roadplane.evaluation.settings import EvalSettings

# For each of inputs.CHANNELS. Lengths are metres.
SCALES = (8.0, 0.015, 0.05, 0.3, 0.01, 1.5, 0.5, 12.0)
# The tests and `eval --sequence street` use seeds below this, and the benchmark those from a million.
FIRST_SEED = 1000
# Simulated scans, steps and the learning rate: from nothing, and from the shipped model.
AFRESH, ONWARDS = (10_000, 33_000, 0.015), (500, 1_000, 0.004)
# Simulated scans keep a fitted model from forgetting the places that its user's scans lack.
OWN_SHARE = 0.4
CALIBRATION_SCANS = 64


def simulate(count: int, scales: Sequence[float], seed: int, jobs: int | None) -> list[examples.Example]:
    seeds = range(FIRST_SEED + seed * count, FIRST_SEED + (seed + 1) * count)
    with ProcessPoolExecutor(jobs) as pool:
        made = pool.map(partial(examples.simulated, scales=scales), seeds, chunksize=10)
        return [example for views in tqdm(made, "Simulating", count, disable=None) for example in views]


def read(settings: EvalSettings, scales: Sequence[float]) -> list[examples.Example]:
    frames = sequences.select(settings).frames
    scans = (LabelledScan(frame.name, *frame.read()) for frame in tqdm(frames, "Reading", disable=None))
    found = [example for scan in scans if (example := examples.example_of(scan, scales, Settings()))]
    if not found:
        raise click.ClickException(
            "none of the scans has labelled road (class 40) on the ground that was found"
        )
    click.echo(f"{len(found)} of {len(frames)} scans have labelled road on the ground that was found.")
    return found


@click.command(help=__doc__)
@click.option(
    "--scans", metavar="PATH", help="Your labelled scans, as `roadplane eval --sequence` takes them."
)
@click.option("--labels", metavar="DIR", help="Their labels, if those lie elsewhere.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--simulated", type=click.IntRange(20), help="The number of simulated scans.")
@click.option("--steps", type=click.IntRange(1), help=f"Each learns from {fitting.BATCH} scans.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("-j", "--jobs", type=click.IntRange(1), help="Cores to use (default: all).")
def main(
    scans: str | None,
    labels: str | None,
    output: Path | None,
    simulated: int | None,
    steps: int | None,
    seed: int,
    jobs: int | None,
) -> None:
    if (scans or labels) and not (scans and output):
        raise click.UsageError("fitting to your scans needs both --scans and --output")
    usual_count, usual_steps, rate = ONWARDS if scans else AFRESH
    scales = model.load().scales if scans else SCALES
    own = read(EvalSettings(sequence=(scans,), labels=labels or ""), scales) if scans else []
    made = simulate(simulated or usual_count, scales, seed, jobs)

    def draw(rng: np.random.Generator) -> examples.Example:
        source = own if own and rng.random() < OWN_SHARE else made
        return source[rng.integers(len(source))]

    torch.manual_seed(seed)
    torch.set_num_threads(jobs or torch.get_num_threads())
    learner = network.from_integers(model.load().layers) if scans else network.Network()
    steps = steps or usual_steps
    losses = list(tqdm(fitting.fit(learner, draw, steps, rate, seed), "Training", steps, disable=None))
    rng = np.random.default_rng(seed)
    layers = network.to_integers(learner, [draw(rng).image for _ in range(CALIBRATION_SCANS)])
    model.save(output or model.SHIPPED, scales, layers)
    click.echo(f"Wrote {output or model.SHIPPED}. The last steps' loss was {np.mean(losses[-200:]):.3f}.")


if __name__ == "__main__":
    try:
        main()
    except RoadplaneError as error:
        raise SystemExit(f"Error: {error}") from error
