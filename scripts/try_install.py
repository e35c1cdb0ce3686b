"""Use an installed roadplane as a new user would, from an empty folder. Fails if the package lacks a part."""

import subprocess
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

DATA_FILES = (
    "ros/large_clouds.xml",
    "detection/frame/model.npz",
    "detection/road/model.npz",
    "datasets/vote_labels.json",
    "_native/portable.pyi",
    "py.typed",
)


def main() -> None:
    package = Path(str(files("roadplane")))
    if not package.resolve().is_relative_to(Path(sysconfig.get_path("platlib")).resolve()):
        raise SystemExit(f"{package} is not an installed copy")
    if missing := [name for name in DATA_FILES if not (package / name).is_file()]:
        raise SystemExit(f"{package} lacks {', '.join(missing)}")
    command = Path(sysconfig.get_path("scripts"), "roadplane")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([command, "demo", "-o", "demo"], cwd=folder, check=True)
        subprocess.run([command, "detect", "demo/simulated-street.ply"], cwd=folder, check=True)


if __name__ == "__main__":
    main()
