"""Labelled scans from other sensors and places, gathered in SemanticKITTI's layout. See data/README.md."""

from pathlib import Path

from roadplane.datasets import semantickitti
from roadplane.datasets.labelled import ARGOVERSE2, KITTI, NUSCENES, PANDASET, LabelledScans, NotFoundError

CREDIT = "by Behley et al., Fong et al., PandaSet, ika and WADS; Argoverse 2's derive from its map and boxes"
# At any other place the sensor is at the origin, and its height comes from the labels.
MOUNTINGS = {
    "kitti_00run": KITTI,
    "nuscenes_scene0002": NUSCENES,
    "nuscenes_scene0004": NUSCENES,
    "nuscenes_scene0005": NUSCENES,
    "pandar64_seq002": PANDASET,
    "pandargt_seq002": PANDASET,
    "argoverse2_pit7fab": ARGOVERSE2,
}
# Lying snow is labelled as ground however deep it is.
ROAD_ONLY = ("wads_seq36",)


def load(data: Path) -> LabelledScans:
    """The scans under `data`, named like `pandar64_seq002/33`."""
    folder = data if data.absolute().name == "streets" else data / "streets"
    try:
        return semantickitti.load(folder)
    except NotFoundError:
        raise NotFoundError(
            f"{folder}: no sequences/PLACE that holds velodyne and labels; data/README.md lists the sources"
        ) from None
