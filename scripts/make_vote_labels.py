"""Label the paper's seven frames by a majority of three other projects' tools. Needs the peers extra.

    python scripts/make_vote_labels.py --data DIR            rewrite the masks that the package ships
    python scripts/make_vote_labels.py --data DIR --score    print the vote's F1 on SemanticKITTI

No roadplane detector takes part: the package only reads the scans and calls the tools.
"""

import base64
import json
import os
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from roadplane import Scan, formats
from roadplane.datasets import paper_frames, semantickitti
from roadplane.evaluation import peers, scores
from roadplane.files import write_text

FORMAT_VERSION = 1


def vote(scan: Scan) -> NDArray[np.bool_]:
    rows, cloud = peers.valid_cloud(scan)
    with peers.muted_stdout():
        found = [peers.PEERS[name].segmenter()(cloud)[0] for name in peers.VOTERS]
    return 2 * sum(peers.ground_mask(scan, rows, answer) for answer in found) > len(found)


def vote_entry(scan: Scan, ground: NDArray[np.bool_]) -> dict[str, Any]:
    """A frame's entry in vote_labels.json."""
    bits = base64.b64encode(zlib.compress(np.packbits(ground).tobytes(), level=9)).decode()
    return {"points": len(scan.points), "sha256": paper_frames.checksum(scan.points), "ground": bits}


def write_masks(data: Path, path: Path) -> None:
    frames = json.loads(path.read_text())["frames"] if path.exists() else {}
    for sequence in paper_frames.DRIVES:
        for name, scan_path in paper_frames.paper_scans(data, sequence).items():
            scan = formats.read(scan_path)
            ground = vote(scan)
            frames[name] = vote_entry(scan, ground)
            click.echo(f"{name}: {1 - ground.mean():.0%} outliers")
    tools = [peers.PEERS[name].distribution for name in peers.VOTERS]
    stored = {
        "format_version": FORMAT_VERSION,
        "about": "Model-labelled ground, one bit a point: numpy.packbits, then zlib, then base64.",
        "voters": {tool: version(tool) for tool in tools},
        "frames": frames,
    }
    write_text(path, json.dumps(stored, indent=1) + "\n")


def print_score(data: Path) -> None:
    f1s = []
    for labelled in semantickitti.load(data):
        ground = vote(labelled.scan)
        f1s.append((scores.ground_f1(labelled.classes, ground), scores.strict_f1(labelled.classes, ground)))
    ground_f1, strict_f1 = 100 * np.array(f1s).T
    click.echo(
        f"{len(f1s)} scans: ground F1 {ground_f1.mean():.1f} (lowest {ground_f1.min():.1f}), "
        f"strict F1 {strict_f1.mean():.1f}"
    )


@click.command(help=__doc__)
@click.option("--data", type=Path, envvar="ROADPLANE_DATA", default="data", help="The folder of datasets.")
@click.option("-o", "--output", type=Path, default=paper_frames.VOTE_FILE, help="The file of masks.")
@click.option("--score", is_flag=True, help="Score the vote on SemanticKITTI, and write nothing.")
def main(data: Path, output: Path, score: bool) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # on several threads the cloth's answer differs from run to run
    if score:
        print_score(data)
    else:
        write_masks(data, output)


if __name__ == "__main__":
    main()
