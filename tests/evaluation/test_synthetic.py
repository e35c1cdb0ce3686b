import csv
import json
import sys
from pathlib import Path

import pytest
import tomli
from click.testing import CliRunner
from matplotlib.image import imread

from roadplane.cli import main
from roadplane.evaluation.synthetic import experiments, tables
from roadplane.evaluation.synthetic.settings import EXPERIMENTS, SyntheticSettings

SMALL = """
ambient = 12
trials = 3
methods = ["psgm", "pca", "se-rpca"]
inliers = 150
dimensions = [11, 2]
outlier_shares = [0.1, 0.5]
hyperplane_inliers = 200
hyperplane_outlier_share = 0.5
noise_levels = [0.001, 0.1]
inlier_counts = [80, 320]
cluster_ambients = [4, 9]
cluster_outlier_shares = [0.3]
"""


def synthetic(folder, settings, *arguments):
    (folder / "settings.toml").write_text(settings)
    flags = ["--config", str(folder / "settings.toml"), "-o", str(folder / "out")]
    return CliRunner().invoke(main, ["synthetic", *flags, *arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    assert synthetic(folder, SMALL).exit_code == 0
    return folder / "out"


def column(output, name, value, **where):
    rows = csv.DictReader((output / f"{name}.csv").read_text().splitlines())
    found = [float(row[value]) for row in rows if all(row[key] == str(where[key]) for key in where)]
    assert found
    return found


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiment_has_a_picture_and_its_settings(output, name):
    assert imread(output / f"{name}.png").std() > 0.05
    assert (output / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((output / f"{name}.json").read_text())["settings"]["ambient"] == 12


def test_psgm_separates_a_hyperplane_where_pca_cannot(output):
    hard = {"dimension": 11, "outlier_share": 0.5}
    assert column(output, "phase", "separated", method="psgm", **hard) == [1, 1, 1]
    assert column(output, "phase", "separated", method="pca", **hard) == [0, 0, 0]
    assert column(output, "phase", "separated", method="se-rpca", dimension=2) == [1, 1]


@pytest.mark.parametrize("solver", experiments.CONVERGENCE_SOLVERS)
def test_every_solver_converges(output, solver):
    assert column(output, "convergence", "angle", solver=solver)[-1] < 1e-6


def test_tolerated_outliers_grow_faster_than_the_inliers(output):
    few, many = (sum(column(output, "tolerance", "outliers", inliers=count)) for count in (80, 320))
    assert many > 4**1.5 * few > 0


def test_psgm_converges_to_a_floor_that_grows_with_the_noise(output):
    floors = [column(output, "noisy-convergence", "angle", noise=level)[-1] for level in (0.0, 0.001, 0.1)]
    assert floors[0] < 1e-6 < floors[1] < 0.003 < floors[2] < 0.3


def test_ransac_clusters_in_four_dimensions_and_only_dpcp_in_nine(output):
    assert min(column(output, "clustering", "accuracy", method="ransac", ambient=4)) > 0.9
    assert max(column(output, "clustering", "accuracy", method="ransac", ambient=9)) < 0.9
    assert min(column(output, "clustering", "accuracy", method="k-subspaces")) > 0.95


def test_error_grows_with_noise(output):
    low, high = (column(output, "noise", "angle", method="psgm", noise=level) for level in (0.001, 0.1))
    assert 10 * max(low) < min(high)


@pytest.mark.parametrize("limit", [0, 1, 5, 1000, 70_000])
def test_the_search_finds_a_known_limit(limit):
    assert 0.93 * limit <= experiments.last_success(lambda count: count <= limit) <= limit


def test_the_power_law_leaves_out_trials_that_found_no_limit():
    rows = [{"inliers": n, "outliers": 3 * n**2, "capped": 0} for n in (10, 20, 40)]
    rows += [{"inliers": 5, "outliers": 0, "capped": 0}, {"inliers": 900, "outliers": 9000, "capped": 1}]
    assert tables.power_law(rows) == pytest.approx((3, 2))
    assert tables.power_law(rows[2:]) is None


def test_flags_override_the_file(tmp_path):
    result = synthetic(tmp_path, SMALL, "phase", "--methods", "IRLS, cop", "--trials", "1", "--seed", "7")
    assert [line.split()[0] for line in result.stdout.splitlines()[3:5]] == ["DPCP-IRLS", "CoP"]
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"phase"}
    assert set(column(tmp_path / "out", "phase", "seed")) == {7}


def test_a_smaller_space_needs_no_dimensions_where_they_are_not_used(tmp_path):
    assert synthetic(tmp_path, "ambient = 4", "convergence").exit_code == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("trails = 3", "unknown setting"),
        ("trials = 0", "trials must be"),
        ("trials = true", "trials must be"),
        ("dimensions = [30]", "dimensions must be"),
        ("dimensions = 5", "must be a list"),
        ("outlier_shares = [70]", "outlier_shares must be"),
        ("noise_levels = [0.1, 0.1]", "twice"),
        ('methods = ["dpcp"]', "methods must be"),
        ("cluster_noise = -1", "cluster_noise must be"),
        ("cluster_inliers_per_dimension = 1000", "clustering takes at most"),
        ("inliers = 4000", "se-rpca takes at most"),
    ],
)
def test_wrong_settings_are_refused_before_any_work(tmp_path, settings, cause):
    result = synthetic(tmp_path, settings)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_example_file_holds_the_defaults():
    stored = tomli.loads((Path(__file__).parents[2] / "configs" / "synthetic.toml").read_text())
    assert stored == json.loads(json.dumps(vars(SyntheticSettings())))


def test_a_tilde_in_the_settings_file_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Path("settings.toml").write_text(SMALL + 'output = "~/out"')
    assert CliRunner().invoke(main, ["synthetic", "convergence", "--config", "settings.toml"]).exit_code == 0
    assert (tmp_path / "home/out/convergence.csv").is_file()


SOLVERS = """
import numpy as np

def byPCA(X, codim):
    normals = np.linalg.svd(X, full_matrices=False)[2][-codim:].T * 3
    X[:] = 0
    return normals

def reweighted(X, codim):
    weights = np.ones(len(X))
    for _ in range(40):
        yield (normals := np.linalg.eigh(X.T * weights @ X)[1][:, :codim])
        weights = 1 / np.maximum(np.linalg.norm(X @ normals, axis=1), 1e-9)

def broken(X, codim):
    return 1 / 0

def transposed(X, codim):
    return np.eye(codim, X.shape[1])
"""


@pytest.fixture
def folder_with_solvers(tmp_path, monkeypatch):
    (tmp_path / "my_solvers.py").write_text(SOLVERS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    yield tmp_path
    sys.modules.pop("my_solvers", None)


def test_a_users_solvers_run_beside_the_built_in_ones(folder_with_solvers):
    pca, irls, out = "my_solvers:byPCA", "my_solvers:reweighted", folder_with_solvers / "out"
    names = "phase", "noise", "convergence", "tolerance"
    done = synthetic(folder_with_solvers, SMALL, *names, "--trials", "1", "--methods", f"{pca},pca,{irls}")
    assert (done.exit_code, done.stdout.count(irls)) == (0, len(names))
    for name in names[:2]:
        built_in = column(out, name, "angle", method="pca")
        assert column(out, name, "angle", method=pca) == pytest.approx(built_in, abs=1e-6)
    angles = column(out, "convergence", "angle", solver=irls)
    assert (len(angles), angles[0] > 0.01, angles[-1] < 1e-3) == (40, True, True)
    assert (
        max(column(out, "tolerance", "outliers", method=pca))
        < 10
        < min(column(out, "tolerance", "outliers", method=irls))
    )


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("my_solver:broken", 2, "No module named"),
        ("my_solvers:other", 2, "no attribute"),
        ("my_solvers:np", 2, "not a function"),
        ("my_solvers:broken", 1, "my_solvers.py, line 16: division by zero"),
        ("my_solvers:transposed", 1, "a normal a column"),
    ],
)
def test_a_fault_in_a_users_solver_is_one_line(folder_with_solvers, name, code, cause):
    done = synthetic(folder_with_solvers, SMALL, "phase", "--methods", name)
    assert (done.exit_code, cause in done.stderr, done.stderr.count("\n")) == (code, True, 1)
