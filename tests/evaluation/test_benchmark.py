import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score, jaccard_score, precision_score, recall_score

from roadplane import Scan, detect
from roadplane.datasets import semantickitti
from roadplane.datasets.street import Sensor, simulate
from roadplane.evaluation.peers import PEERS
from roadplane.evaluation.table import Table
from roadplane.formats import write


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "benchmark.py"))


def test_the_scans_are_at_eleven_places(benchmark, data):
    assert benchmark["count_places"](list(semantickitti.load(data).readers)) == 11


def overlaps(found, classes):
    """Precision, recall, F1 and IoU in percent, by the definitions in docs/scores.md."""
    counted = ~np.isin(classes, (0, 1, 70))
    true, found = np.isin(classes, (40, 44, 48, 49, 60, 72))[counted], found[counted]
    return [100 * score(true, found) for score in (precision_score, recall_score, f1_score, jaccard_score)]


def test_an_accuracy_section_states_its_command_and_each_methods_own_scores(benchmark, tmp_path):
    labelled = simulate(sensor=Sensor(beams=16, columns=300, reach=20.0))
    intensity = {"intensity": labelled.scan.fields["intensity"]}
    home = tmp_path / "sequences" / "08"
    write(home / "velodyne" / "000000.bin", Scan(labelled.scan.points, intensity))
    (home / "labels").mkdir()
    labelled.classes.astype("<u4").tofile(home / "labels" / "000000.label")
    flags = ["machine", "semantickitti", "--print", "--data", str(tmp_path)]
    text = CliRunner().invoke(benchmark["main"], flags).stdout
    assert "pypatchworkpp 1." in text
    assert "roadplane eval semantickitti --methods dpcp,peers" in text

    cloud = np.fromfile(home / "velodyne" / "000000.bin", np.float32).reshape(-1, 4)
    grounds = {"roadplane": detect(cloud).ground}
    for name in ("patchworkpp", "linefit", "csf", "open3d"):
        peer = PEERS[name]
        segment = peer.segmenter(labelled.plane.offset)
        if peer.learns:
            segment(cloud)
        grounds[peer.title] = np.zeros(len(cloud), bool)
        grounds[peer.title][segment(cloud).ground] = True
    for title, ground in grounds.items():
        row = re.search(rf"^\| {re.escape(title)} \|(.*)", text, re.M)[1].split("|")[:4]
        # Open3D's threads draw their samples in no fixed order.
        tolerance = 2 if title == "Open3D RANSAC" else 0.051
        assert [*map(float, row)] == pytest.approx(overlaps(ground, labelled.classes), abs=tolerance), title


def test_a_section_is_replaced_in_its_place_and_one_that_fails_stays(benchmark, tmp_path):
    page = tmp_path / "page.md"
    for name in ("paper", "nuscenes", "machine"):
        benchmark["put"](page, name, f"## Old {name}\n\nfigures")
    flags = ["nuscenes", "machine", "--data", str(tmp_path), "-o", str(page)]
    assert CliRunner().invoke(benchmark["main"], flags).exit_code == 1
    headings = re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.M)
    assert headings == ["Hardware and versions", "Old nuscenes", "Old paper"]


def test_the_readme_has_the_pages_figures_beside_the_best_peers(benchmark, tmp_path):
    readme = benchmark["README"].read_text(encoding="utf-8")
    assert benchmark["with_headlines"](readme) == readme
    page = tmp_path / "page.md"
    page.write_bytes(benchmark["PAGE"].read_bytes())
    rows = [["A", "9.5", "3"], ["roadplane", "70.1", "1"], ["B", "80.2", "2"]]
    benchmark["put"](page, "nuscenes", Table("Scores", ["Method", "Ground F1", "Road F1"], rows).markdown())
    headlines = benchmark["headlines"](page)
    assert re.search(r"^\| Ground F1 .* 70.1 \| 80.2, B \|$", headlines, re.M)
    assert re.search(r"^\| Road F1.* 1 \| 3, A \|$", headlines, re.M)
