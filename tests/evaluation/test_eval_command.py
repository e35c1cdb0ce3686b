import csv
import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import tomli
from click.testing import CliRunner
from PIL import Image
from sklearn import metrics

from roadplane import formats
from roadplane.cli import main
from roadplane.config import resolve
from roadplane.datasets.street import Sensor, simulate
from roadplane.display.colours import ERROR_COLOURS
from roadplane.evaluation import sequences
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.table import HIGHER, LOWER, Table

AWKWARD = "=a_b|$x^{2$ & <i>%.pcd"


def invoke(*arguments):
    return CliRunner().invoke(main, ["eval", *map(str, arguments)], catch_exceptions=False)


def save_scans(folder, *names):
    (folder / "labels").mkdir(parents=True)
    for seed, name in enumerate(names):
        labelled = simulate(sensor=Sensor(beams=16, columns=300, reach=30.0), seed=seed)
        formats.write(folder / name, labelled.scan)
        labelled.classes.astype("<u4").tofile(folder / "labels" / f"{Path(name).stem}.label")
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The printed tables, the run's folder and the scans' folder."""
    home = tmp_path_factory.mktemp("run")
    scans = save_scans(home / "mine", AWKWARD, "b.ply")
    flags = ("--methods", "dpcp,psgm,2xransac,patchworkpp", "--seeds", 2, "--pictures", 1)
    result = invoke("--sequence", scans, *flags, "-o", home / "out")
    assert result.exit_code == 0, result.output
    (folder,) = (home / "out").iterdir()
    return result.stdout, folder, scans


def test_the_terminal_csv_json_markdown_and_latex_give_the_same_figures(run):
    printed, folder, _ = run
    document = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    with (folder / "results.csv").open(newline="") as file:
        sheet = list(csv.DictReader(file))
    assert len(sheet) == len(document["rows"]) == 8
    texts = [printed, *((folder / f"tables.{kind}").read_text(encoding="utf-8") for kind in ("md", "tex"))]
    for row, line in zip(document["rows"], sheet, strict=True):
        assert (line["method"], float(line["f1"])) == (row["method"], row["f1"])
        assert (row["auc"] is None) == (row["method"] == "patchworkpp") == (line["auc"] == "")
        assert all(f"{100 * row['f1']:.1f}" in text for text in texts)
    assert document["means"][1]["f1"] == pytest.approx(np.mean([row["f1"] for row in document["rows"][1::4]]))
    assert document["versions"]["numpy"] == np.__version__
    assert all(heading in printed for heading in ("Road F1", "three classes", "by range", "each class"))


def test_a_files_name_stays_text_everywhere(run):
    _, folder, _ = run
    assert f",'{AWKWARD}," in (folder / "results.csv").read_text()
    assert r"=a\_b\|\$x^{2\$ \& \<i\>%.pcd" in (folder / "tables.md").read_text(encoding="utf-8")
    assert r"=a\_b\textbar{}\$x\textasciicircum{}\{2\$ \& " in (folder / "tables.tex").read_text()


def test_control_characters_and_undecodable_bytes_break_no_table():
    table = Table("t", ["a\nb", "\x1b[2J"], [["[x", "\udcff"]])
    for text in (table.text(), table.markdown(), table.latex("")):
        assert re.search(r"a\\(\\|textbackslash\{\})?nb", text)
        assert not re.search("[\x1b\udcff]|\n\\[x &", text)


def test_the_plys_mark_exactly_the_errors(run):
    _, folder, scans = run
    (frame,) = (folder / "frames").iterdir()
    cloud = formats.read(frame / "psgm.ply")
    classes = np.fromfile(scans / "labels" / f"{Path(AWKWARD).stem}.label", "<u4")
    np.testing.assert_array_equal(cloud.points, formats.read(scans / AWKWARD).points)
    colours = np.column_stack([cloud.fields[name] for name in ("red", "green", "blue")])
    truth, found = np.isin(classes, [40, 48, 60, 72]), cloud.fields["label"] == 1
    for name, expected in (("missed", truth & ~found), ("falsely found", found & ~truth & (classes != 70))):
        np.testing.assert_array_equal((colours == ERROR_COLOURS[name]).all(axis=1), expected)
    assert (truth != found).any()


@pytest.mark.parametrize("name", ["roc.png", "precision-recall.png", "road-roc.png", "frames/*/methods.png"])
def test_each_picture_has_something_drawn_in_colour(run, name):
    with Image.open(next(run[1].glob(name))) as image:
        assert (np.ptp(np.asarray(image.convert("RGB")), axis=2) > 100).sum() > 500


def test_a_plots_csv_holds_its_curves_and_each_methods_own_point(run):
    _, folder, _ = run
    rows = [
        row for row in json.loads((folder / "results.json").read_text())["rows"] if row["frame"] == "b.ply"
    ]
    with (folder / "roc.csv").open(newline="") as file:
        points = [point for point in csv.DictReader(file) if point["frame"] == "b.ply"]
    for row in rows:
        mine = [point for point in points if point["method"] == row["method"]]
        *curve, own = np.array([[p["false_positive_rate"], p["true_positive_rate"]] for p in mine], float)
        assert own[1] == pytest.approx(row["recall"])
        assert (metrics.auc(*np.transpose(curve)) if curve else None) == pytest.approx(row["auc"], abs=0.003)
    pdf = (folder / "roc.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_latex_has_the_best_of_each_block_in_bold():
    rows = [["00", "a", "9.5", "3.0"], ["00", "b", "10.0±0.1", "3.0"], ["00", "truth", "99.0", "0.0"]]
    rows += [["01", "a", "2.0", "1.0"], ["01", "b", "-", "4.0"]]
    text = Table("t", list("smxy"), rows, better=[HIGHER, LOWER], names=2, unranked={"truth"}).latex("")
    assert re.findall(r"textbf\{(.*?)\}", text) == ["3.0", r"10.0$\pm$0.1", "3.0", "1.0"]
    assert re.findall(r"\\(\w+)rule", text) == ["top", "mid", "mid", "bottom"]


def test_a_long_table_goes_over_several_floats_and_keeps_every_row():
    rows = [[f"s{index // 5}", f"m{index}", "1.0"] for index in range(60)]
    floats = Table("t", list("smx"), rows, names=2).latex("").split(r"\begin{table}")[1:]
    assert [text.count("& 1.0") for text in floats] == [35, 25]


def test_what_version_0_1_0_wrote_still_opens_and_means_the_same(run, tmp_path):
    old = json.loads(Path(__file__).with_name("results-0.1.0.json").read_text())
    new = json.loads((run[1] / "results.json").read_text())
    assert new["format_version"] == old["format_version"]
    assert all(type(new[key]) is type(old[key]) for key in old)
    assert list(new["rows"][0])[: len(old["rows"][0])] == list(old["rows"][0])
    assert all(old[key].keys() <= new[key].keys() for key in ("settings", "versions"))
    assert old["means"][0].keys() <= new["means"][0].keys()
    (tmp_path / "old.toml").write_text(
        "\n".join(f"{k} = {json.dumps(v)}" for k, v in old["settings"].items())
    )
    assert resolve(EvalSettings, tmp_path / "old.toml", {}).own_methods() == ("psgm",)


def test_the_saved_settings_repeat_the_run_in_a_folder_of_its_own(run, no_plots):
    _, folder, _ = run
    result = invoke("--config", folder / "settings.toml", "--pictures", 0, "--json")
    before, after = json.loads((folder / "results.json").read_text()), json.loads(result.stdout)
    assert [row | {"seconds": 0} for row in after["rows"]] == [row | {"seconds": 0} for row in before["rows"]]
    assert sorted(path.name for path in folder.parent.iterdir()) == ["eval-mine-run1", "eval-mine-run2"]


@pytest.mark.parametrize("change", [-4, 4, -1])
def test_labels_of_the_wrong_length_are_reported_and_lose_no_other_result(tmp_path, change):
    scans = save_scans(tmp_path / "mine", "a.ply", "b.ply")
    labels = scans / "labels" / "a.label"
    labels.write_bytes((labels.read_bytes() + bytes(4))[: labels.stat().st_size + change])
    flags = ("--methods", "patchworkpp", "--pictures", 0, "--json", "-o", tmp_path / "out")
    result = invoke("--sequence", scans, *flags)
    document = json.loads(result.stdout)
    assert (result.exit_code, [row["frame"] for row in document["rows"]]) == (1, ["b.ply"])
    assert "a.label" in result.stderr.splitlines()[0]
    assert [failure["frame"] for failure in document["failures"]] == ["a.ply"]
    alone = invoke("--sequence", scans / "a.ply", *flags, "-o", tmp_path / "none")
    assert (alone.exit_code, alone.stdout, alone.stderr.count("\n")) == (1, "", 1)
    assert not list((tmp_path / "none").iterdir())


@pytest.mark.parametrize(
    ("sequence", "advice"),
    [
        ("city-5", "roadplane fetch city-5"),
        ("paper", "roadplane fetch"),
        ("8", "sequences/08"),
        ("SemanticKITTI", "semantic-kitti.org"),
        ("nuscenes", "nuscenes.org"),
        ("streets", "data/README.md"),
        ("annotations", "Noisy-DPCP"),
    ],
)
def test_missing_data_says_what_to_get_and_where_to_put_it(tmp_path, sequence, advice):
    result = invoke("--sequence", sequence, "--data", tmp_path / "none", "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert advice in result.stderr.replace("\\", "/")
    assert str(tmp_path / "none") in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        ("--sequence", "city-6"),
        ("--seeds", 0),
        ("--threshold", -1),
        ("--methods", ","),
        ("--methods", "none"),
        ("--jobs", -1),
        ("--sequence", "street", "--labels", "x"),
    ],
)
def test_wrong_usage_is_one_line_and_exit_2(flags):
    result = invoke(*flags)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


def test_an_output_that_cannot_be_written_is_one_line(tmp_path):
    (tmp_path / "file").touch()
    result = invoke("--sequence", "street", "-o", tmp_path / "file")
    assert result.exit_code == 1
    assert "cannot write" in result.stderr


def test_the_street_needs_no_data(tmp_path):
    sequence = sequences.select(EvalSettings(sequence="street", data=str(tmp_path)))
    assert "simulated" in sequence.heading
    assert {40, 48, 10} <= set(sequence.frames[0].read()[1].tolist())


def test_the_example_settings_are_the_defaults_and_all_of_them():
    file = Path(__file__).parents[2] / "configs" / "eval.toml"
    assert resolve(EvalSettings, file, {}) == EvalSettings()
    assert tomli.loads(file.read_text(encoding="utf-8")).keys() == asdict(EvalSettings()).keys()


def test_the_papers_frames_show_the_published_values_and_say_model_labelled(data, tmp_path, no_plots):
    flags = ("--methods", "psgm", "--step", 2, "--pictures", 0)
    result = invoke("--sequence", "city-5", "--data", data, *flags, "-o", tmp_path)
    assert re.search(r"DPCP-PSGM, published +0\.998 +0\.868 +0\.749\n", result.stdout)
    assert "model-labelled" in result.stdout
    for name in ("results.csv", "results.json", "tables.md", "tables.tex"):
        assert "model-labelled" in (tmp_path / "eval-city-5-run1" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("sequence", ["city-5", "city-48", "paper"])
@pytest.mark.parametrize("voter", ["patchworkpp", "linefit", "csf", "peers"])
def test_a_voter_is_never_scored_on_the_vote(data, tmp_path, sequence, voter):
    result = invoke("--sequence", sequence, "--data", data, "--methods", f"dpcp,{voter}", "-o", tmp_path)
    assert result.exit_code == 2
    assert "cannot be scored" in result.stderr
