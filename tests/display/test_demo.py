import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.metrics import f1_score

import roadplane
from roadplane import formats
from roadplane.cli import main
from roadplane.display.colours import BOX_COLOURS, FREE_COLOUR, LABEL_COLOURS


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "new"
    run = CliRunner().invoke(main, ["demo", "-o", str(folder)], env={"DISPLAY": None})
    assert run.exit_code == 0, run.output
    return run.stdout, formats.read(folder / "simulated-street.ply"), folder / "simulated-street.png"


def test_the_labels_are_the_real_detectors_on_a_scan_said_to_be_simulated(demo):
    printed, cloud, _ = demo
    assert "is simulated" in printed.splitlines()[0]
    bare = roadplane.Scan(cloud.points, {"intensity": cloud.fields["intensity"]})
    assert np.array_equal(cloud.fields["label"], roadplane.detect(bare).labels)


def test_the_printed_agreement_is_that_of_the_saved_labels(demo):
    printed, cloud, _ = demo
    labels, truth = cloud.fields["label"], cloud.fields["true_class"]
    ground = f1_score(np.isin(truth, (40, 48, 60, 72))[truth != 70], labels[truth != 70] > 0)
    road = f1_score(np.isin(truth, (40, 60)), labels == 1)
    assert re.findall(r"F1 +(\S+)", printed) == [f"{ground:.1%}", f"{road:.1%}"]


def test_the_picture_shows_the_road_and_is_small_enough_for_a_page(demo):
    picture = demo[2]
    pixels = np.asarray(Image.open(picture).convert("RGB")).astype(int)
    assert np.mean(np.abs(pixels - LABEL_COLOURS[1]).max(axis=2) < 12) > 0.02
    assert (pixels == FREE_COLOUR).all(axis=2).mean() > 0.02
    assert np.sum(np.abs(pixels - BOX_COLOURS[False]).max(axis=2) < 30) > 500
    assert picture.stat().st_size < 400_000


def test_an_output_folder_that_is_a_file_gets_one_line(tmp_path):
    (tmp_path / "taken").write_text("mine")
    run = CliRunner().invoke(main, ["demo", "-o", str(tmp_path / "taken")])
    assert run.exit_code == 1
    assert re.fullmatch(r"Error: .*taken.*cannot write.*\n", run.stderr)
    assert (tmp_path / "taken").read_text() == "mine"
