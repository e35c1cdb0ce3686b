"""A frame's picture of the methods side by side, and a PLY of each method's errors."""

from pathlib import Path
from typing import Any

from roadplane import formats
from roadplane.display import pictures
from roadplane.evaluation import plots, sequences
from roadplane.evaluation.names import file_name
from roadplane.evaluation.scoring import Detail


def write(folder: Path, frame: sequences.Frame, detail: Detail) -> None:
    home = folder / file_name(frame.name)
    truth = "model_labelled_class" if frame.labels == sequences.VOTE else "class"
    figure = plots.side_by_side(detail, frame.name, sequences.credit(frame.labels))
    pictures.write(home / "methods.png", figure)
    for method, answer in detail.answers.items():
        fields: dict[str, Any] = {"label": answer.labels, truth: detail.truth.classes}
        if answer.height is not None:
            fields["height"] = answer.height
        elif answer.plane:
            fields["height"] = plots.facing_sensor(answer.plane).distance(detail.truth.points).astype("f4")
        fields.update(zip(("red", "green", "blue"), plots.error_colours(detail, method).T, strict=True))
        cloud = formats.annotated(detail.scan, fields, is_result=True)
        formats.write(home / f"{file_name(method)}.ply", cloud)
