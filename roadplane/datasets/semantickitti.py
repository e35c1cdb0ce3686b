"""SemanticKITTI (Behley et al., ICCV 2019): sequences/NN/velodyne/N.bin with sequences/NN/labels/N.label."""

from functools import partial
from pathlib import Path

from roadplane.datasets.label_files import read_pair
from roadplane.datasets.labelled import LabelledScans, NotFoundError, dataset_folders


def load(data: Path, sequence: str | None = None) -> LabelledScans:
    """The scans under `data` that have labels, named like `04/000009`; `sequence` keeps one sequence."""
    # Scans and labels are two archives, and some tools unpack each into a folder of its own.
    homes = [
        home
        for folder in dataset_folders(data, "kitti", "odometry")
        for home in (folder / "sequences", folder / "dataset" / "sequences")
    ]
    homes += [data] if data.absolute().name == "sequences" else []

    def files(pattern: str) -> dict[str, Path]:
        found = (path for home in reversed(homes) for path in home.glob(f"{sequence or '*'}/{pattern}"))
        return {f"{path.parts[-3]}/{path.stem}": path for path in found}

    scans, labels = files("velodyne/[!.]*.bin"), files("labels/[!.]*.label")
    names = sorted(scans.keys() & labels.keys())
    if not names:
        raise NotFoundError(
            f"{data}: no SemanticKITTI scan with labels ({len(scans)} scans, {len(labels)} label files). "
            "Get the scans and labels from semantic-kitti.org and unpack both there, so that "
            f"{data / 'dataset' / 'sequences' / (sequence or '08')} holds velodyne and labels"
        )
    readers = {name: partial(read_pair, scans[name], labels[name]) for name in names}
    return LabelledScans(readers, unlabelled=tuple(sorted(scans.keys() - labels.keys())))
