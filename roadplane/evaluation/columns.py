"""How each score is written, which is the same in every table."""

import math
from typing import NamedTuple

from roadplane.evaluation.table import HIGHER, LOWER


class Column(NamedTuple):
    heading: str
    factor: float = 100
    digits: int = 1
    better: int = HIGHER

    def cell(self, value: float, spread: float = math.nan) -> str:
        if math.isnan(value):
            return "-"
        shown = [value] if math.isnan(spread) else [value, spread]
        return "±".join(f"{self.factor * number:.{self.digits}f}" for number in shown)


PERCENT = Column("%")
COLUMNS = {
    "precision": Column("Precision"),
    "recall": Column("Recall"),
    "f1": Column("Ground F1"),
    "iou": Column("IoU"),
    "type_1": Column("Type I", better=LOWER),
    "type_2": Column("Type II", better=LOWER),
    "total_error": Column("Total error", better=LOWER),
    "kappa": Column("Kappa"),
    "strict_f1": Column("Strict F1"),
    "best_f1": Column("Best F1 (uses labels)"),
    "lost_road_users": Column("Lost road users", better=LOWER),
    "road_precision": Column("Precision"),
    "road_recall": Column("Recall"),
    "road_f1": Column("Road F1"),
    "road_iou": Column("IoU"),
    "road_lost": Column("Road lost", digits=2, better=LOWER),
    "auc": Column("AUC", 1, 3),
    "height_auc": Column("AUC by height", 1, 3),
    "road_auc": Column("Road AUC", 1, 3),
    "plane_gap": Column("Plane gap cm", better=LOWER),
    "angle_error": Column("Angle error °", 1, 2, LOWER),
    "height_error": Column("Height error cm", better=LOWER),
    "users": Column("Road users", 1, 0, 0),
    "objects_50": Column("Found at IoU 0.5"),
    "objects_70": Column("At 0.7"),
    "people": Column("People", 1, 0, 0),
    "people_50": Column("People found at 0.5"),
    "heading_error": Column("Cars' heading error °", 1, 1, LOWER),
    "seconds": Column("Time ms", 1000, better=LOWER),
}


def percent(part: float, whole: float) -> str:
    return PERCENT.cell(part / whole if whole else math.nan)
