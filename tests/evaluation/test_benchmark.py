import re
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from roadplane import Scan
from roadplane.datasets import semantickitti
from roadplane.datasets.street import Sensor, simulate
from roadplane.formats import write


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "benchmark.py"))


def test_the_scans_are_at_eleven_places(benchmark, data):
    assert benchmark["count_places"](list(semantickitti.load(data).readers)) == 11


def test_an_accuracy_section_states_its_extent_its_command_and_every_method(benchmark, tmp_path):
    labelled = simulate(sensor=Sensor(beams=16, columns=300, reach=20.0))
    intensity = {"intensity": labelled.scan.fields["intensity"]}
    home = tmp_path / "sequences" / "08"
    write(home / "velodyne" / "000000.bin", Scan(labelled.scan.points, intensity))
    (home / "labels").mkdir()
    labelled.classes.astype("<u4").tofile(home / "labels" / "000000.label")
    text = (
        CliRunner()
        .invoke(benchmark["main"], ["machine", "semantickitti", "--print", "--data", str(tmp_path)])
        .stdout
    )
    assert "pypatchworkpp 1." in text
    assert "roadplane eval semantickitti --methods dpcp,peers" in text
    for method in ("roadplane", "Patchwork++", "linefit", "Cloth filter", "Open3D RANSAC"):
        assert float(re.search(rf"\| {re.escape(method)} \| ([\d.]+)", text)[1]) > 50


def test_a_section_is_replaced_in_its_place_and_one_that_fails_stays(benchmark, tmp_path):
    page = tmp_path / "page.md"
    for name in ("psgm", "nuscenes", "machine"):
        benchmark["put"](page, name, f"## Old {name}\n\nfigures")
    flags = ["nuscenes", "machine", "--data", str(tmp_path), "-o", str(page)]
    assert CliRunner().invoke(benchmark["main"], flags).exit_code == 1
    headings = re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.M)
    assert headings == ["Hardware and versions", "Old nuscenes", "Old psgm"]
