"""The scores of a run so far, on disk, so that the same command can finish it later."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic

import numpy as np

from roadplane.errors import FileError
from roadplane.evaluation.measuring import Measure
from roadplane.evaluation.scoring import Scored

# The most work that a killed run loses. Each commit waits for the disk.
COMMIT_SECONDS = 1.0


@dataclass
class Journal:
    """A key stands for a frame and the state of its files."""

    database: sqlite3.Connection
    committed: float = field(default_factory=monotonic)

    def __contains__(self, key: str) -> bool:
        return self.database.execute("SELECT 1 FROM frames WHERE key = ?", (key,)).fetchone() is not None

    def __getitem__(self, key: str) -> Scored:
        text, numbers = self.database.execute(
            "SELECT text, numbers FROM frames WHERE key = ?", (key,)
        ).fetchone()
        stored, values = json.loads(text), np.frombuffer(numbers, "<f8")
        for method, measure in stored["measures"].items():
            for name, shape in measure["arrays"].items():
                array, values = np.split(values, [np.prod(shape)])
                measure["arrays"][name] = array.reshape(shape)
            stored["measures"][method] = Measure(**measure)
        return Scored(**stored)

    def __setitem__(self, key: str, scored: Scored) -> None:
        # The text gives each array's shape, and their numbers follow in the same order.
        text = json.dumps(asdict(scored), default=np.shape)
        arrays = (array for measure in scored.measures.values() for array in measure.arrays.values())
        numbers = b"".join(array.astype("<f8").tobytes() for array in arrays)
        self.database.execute("REPLACE INTO frames VALUES (?, ?, ?)", (key, text, numbers))
        if monotonic() - self.committed > COMMIT_SECONDS:
            self.database.commit()
            self.committed = monotonic()


@contextmanager
def opened(path: Path) -> Iterator[Journal]:
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS frames (key TEXT PRIMARY KEY, text TEXT, numbers BLOB)"
            )
            try:
                yield Journal(database)
            finally:
                database.commit()
    except sqlite3.Error as error:
        raise FileError(f"{path}: {error}; if the disk has room, delete it to start afresh") from error
