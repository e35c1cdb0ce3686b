"""A frame's scores as a record of finished work, so that the same command can finish a run later."""

from base64 import b64decode, b64encode
from dataclasses import asdict
from pathlib import Path

import numpy as np

from roadplane.batch import ownership
from roadplane.batch.ownership import Record
from roadplane.evaluation.measuring import Measure
from roadplane.evaluation.scoring import Scored

FORMAT = {"format": "roadplane-scores"}


def save(path: Path, heading: Record, scored: Scored) -> None:
    stored = asdict(scored)
    for measure in stored["measures"].values():
        for name, array in measure["arrays"].items():  # a third of the size of their digits
            measure["arrays"][name] = [array.shape, b64encode(array.astype("<f8").tobytes()).decode()]
    with ownership.recording(path, heading | {"scores": stored}):
        pass


def load(path: Path) -> Scored:
    stored = ownership.read(path)["scores"]
    for method, measure in stored["measures"].items():
        for name, (shape, text) in measure["arrays"].items():
            measure["arrays"][name] = np.frombuffer(b64decode(text), "<f8").reshape(shape)
        stored["measures"][method] = Measure(**measure)
    return Scored(**stored | {"resumed": True})
