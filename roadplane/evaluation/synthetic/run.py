"""Run the experiments. Each has a function of its name in `experiments`, `plots` and `tables`."""

import json
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from roadplane.evaluation import figures
from roadplane.evaluation.synthetic import experiments, plots, solvers, tables
from roadplane.evaluation.synthetic.settings import SyntheticSettings
from roadplane.evaluation.table import Table
from roadplane.files import write_text, writing_to
from roadplane.version import __version__

FORMAT_VERSION = 1


def run(settings: SyntheticSettings) -> Iterator[Table]:
    """Yield each experiment's summary once its files are written."""
    # Whatever can be refused is refused before the first trial.
    for name in settings.guests:
        solvers.load(name)
    functions = {name: name.replace("-", "_") for name in settings.experiments}
    plans = {name: getattr(experiments, function)(settings) for name, function in functions.items()}
    folder = Path(settings.output).expanduser()
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)

    record = {"format_version": FORMAT_VERSION, "version": __version__, "settings": vars(settings)}
    for name, trials in plans.items():
        rows = [row for trial in tqdm(trials, desc=name, unit="trial", disable=None) for row in trial()]
        write_text(folder / f"{name}.json", json.dumps(record, indent=2) + "\n")
        figures.save(folder, name, getattr(plots, functions[name])(rows, settings), rows)
        yield getattr(tables, functions[name])(rows)
