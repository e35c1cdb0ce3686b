"""`roadplane eval` on LAS files that hold their own classes."""

import json

import laspy
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics

from roadplane.cli import main
from roadplane.errors import SettingsError
from roadplane.evaluation import evaluate


def save_tile(path, seed, relabel=lambda classes: classes):
    """A hillside with a house on it, and a few points classed as noise."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 60, (2, 8000))
    house = (np.abs(x - 30) < 6) & (np.abs(y - 30) < 6)
    classes = np.where(house, 6, 2)
    classes[:20] = 7
    tile = laspy.create(point_format=1)
    tile.header.offsets, tile.header.scales = [5e5, 4e6, 0], [0.01] * 3
    tile.x, tile.y, tile.z = x + 5e5, y + 4e6, 200 + 0.05 * x + 6 * house + rng.normal(0, 0.02, 8000)
    tile.classification = relabel(classes)
    path.parent.mkdir(exist_ok=True)
    tile.write(path)
    return classes


def test_tiles_are_scored_against_their_classes_beside_another_programs_las(tmp_path):
    def spoil(classes):
        return np.where(np.arange(8000) % 10 == 0, 1, classes)

    kappas = []
    for seed, name in enumerate(("a.las", "b.LAS")):
        classes = save_tile(tmp_path / "tiles" / name, seed)
        save_tile(tmp_path / "theirs" / name, seed, spoil)
        kappas.append(metrics.cohen_kappa_score(classes[20:] == 2, spoil(classes)[20:] == 2))
    flags = [
        "--predictions",
        tmp_path / "theirs",
        "--methods",
        "dpcp,csf",
        "--pictures",
        0,
        "-o",
        tmp_path / "out",
    ]
    result = CliRunner().invoke(
        main, ["eval", *map(str, [tmp_path / "tiles", *flags])], catch_exceptions=False
    )
    assert all(word in result.stdout for word in ("Type I ", "Type II", "Kappa", "b.LAS", "Mean"))
    ours, cloth, theirs = json.loads((tmp_path / "out/eval-tiles-run1/results.json").read_text())["means"]
    assert min(ours["kappa"], cloth["kappa"]) > 0.8
    assert theirs["kappa"] == pytest.approx(np.mean(kappas))


def test_no_method_sees_the_classes_and_an_unclassified_tile_loses_no_other(tmp_path):
    save_tile(tmp_path / "tiles/a.las", 0)
    save_tile(tmp_path / "tiles/raw.las", 0, np.ones_like)
    peek = {"peek": lambda scan: scan.fields.get("classification", np.zeros(8000)) == 2}
    run = evaluate(tmp_path / "tiles", peek, pictures=0, output=tmp_path / "out")
    assert run.means["peek"]["type_1"] == 1
    assert [failure.frame for failure in run.failures] == ["raw.las"]


@pytest.mark.parametrize("options", [{"methods": "patchworkpp"}, {"obstacles": 1}, {"more": ["street"]}])
def test_what_needs_a_scan_is_refused(tmp_path, options):
    save_tile(tmp_path / "a.las", 0)
    with pytest.raises(SettingsError, match="survey"):
        evaluate([tmp_path / "a.las", *options.pop("more", [])], **options, output=tmp_path / "out")
