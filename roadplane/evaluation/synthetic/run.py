"""Run the experiments, and write each one's CSV, plot and settings."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from tqdm import tqdm

from roadplane.evaluation import figures
from roadplane.evaluation.synthetic import experiments, plots, solvers, tables
from roadplane.evaluation.synthetic.experiments import Row, Trial
from roadplane.evaluation.synthetic.settings import SyntheticSettings
from roadplane.evaluation.table import Table
from roadplane.files import write_text, writing_to
from roadplane.version import __version__

FORMAT_VERSION = 1


class Experiment(NamedTuple):
    plan: Callable[[SyntheticSettings], list[Trial]]
    plot: Callable[[list[Row], SyntheticSettings], Figure]
    summarise: Callable[[list[Row]], Table]


BY_NAME = {
    "phase": Experiment(experiments.phase, plots.phase, tables.phase),
    "convergence": Experiment(experiments.convergence, plots.convergence, tables.convergence),
    "tolerance": Experiment(experiments.tolerance, plots.tolerance, tables.tolerance),
    "noise": Experiment(experiments.noise, plots.noise, tables.noise),
    "noisy-convergence": Experiment(
        experiments.noisy_convergence, plots.noisy_convergence, tables.noisy_convergence
    ),
    "clustering": Experiment(experiments.clustering, plots.clustering, tables.clustering),
}


def run(settings: SyntheticSettings) -> Iterator[Table]:
    """Yield each experiment's summary once its files are written."""
    # Whatever can be refused is refused before the first trial.
    for name in settings.guests:
        solvers.load(name)
    plans = {name: BY_NAME[name].plan(settings) for name in settings.experiments}
    folder = Path(settings.output).expanduser()
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)

    record = {"format_version": FORMAT_VERSION, "version": __version__, "settings": vars(settings)}
    for name, trials in plans.items():
        rows = [row for trial in tqdm(trials, desc=name, unit="trial", disable=None) for row in trial()]
        write_text(folder / f"{name}.json", json.dumps(record, indent=2) + "\n")
        figures.save(folder, name, BY_NAME[name].plot(rows, settings), rows)
        yield BY_NAME[name].summarise(rows)
