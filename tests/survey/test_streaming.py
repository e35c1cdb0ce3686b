"""Streamed files against the same points in memory."""

from functools import partial

import laspy
import numpy as np
import pytest

import roadplane
from roadplane import Settings, survey
from roadplane.batch import outputs
from roadplane.batch.workers import ordered_map
from roadplane.datasets.street import Sensor, simulate
from roadplane.detection.terrain import Tiling
from roadplane.errors import FileError
from roadplane.survey import files


def labels_of(paths, *others, **options):
    return [
        done if isinstance(done, Exception) else done.whole()[1].labels
        for _, done in survey.classify(paths, *others, **options)
    ]


def halves(town, folder):
    west = town.points[:, 0] < town.corner[0] + 150
    return west, [town.write(folder / "west.laz", west), town.write(folder / "east.las", ~west)]


@pytest.mark.parametrize("kind", ["las", "laz", "ground", "nonground", "label"])
def test_outputs_are_those_of_the_whole_file_in_memory(town, tmp_path, kind):
    classes = np.zeros(len(town.points), np.uint8)
    classes[-30:], classes[-20:], classes[-10:] = 9, 7, 2  # only the last run has any
    path = town.write(tmp_path / "in.laz", classification=classes, gps_time=np.arange(len(classes)) / 7)
    name = f"out.{kind}" if kind in ("las", "label") else "out.laz"
    scan = roadplane.read(path)
    result = roadplane.detect(scan)
    outputs.save(kind, tmp_path / "memory" / name, scan, result)
    for _, done in survey.classify([path]):
        done.save(kind, tmp_path / name)
        assert done.counts == {k: np.sum(result.labels == k) for k in (0, 1, 2, 255)}
        assert done.plane.normal @ result.plane.normal > 0.999
    if kind == "label":
        assert (tmp_path / name).read_bytes() == (tmp_path / "memory" / name).read_bytes()
        return
    found, expected = laspy.read(tmp_path / name), laspy.read(tmp_path / "memory" / name)
    assert found.header.parse_crs().to_epsg() == 25832
    np.testing.assert_array_equal(
        [found.header.mins, found.header.maxs], [expected.header.mins, expected.header.maxs]
    )
    assert found.points.array.dtype == expected.points.array.dtype
    for field in expected.points.array.dtype.names:
        assert (
            np.isclose(found.points.array[field], expected.points.array[field], 0, 1e-4, True).mean() > 0.999
        )
    assert roadplane.read(tmp_path / name).added == roadplane.read(tmp_path / "memory" / name).added


def test_a_ply_is_streamed_too(town, tmp_path):
    path = town.write(tmp_path / "in.laz", gps_time=np.arange(len(town.points)) / 7)
    for _, done in survey.classify([path]):
        done.save("ply", tmp_path / "streamed.ply")
        outputs.save("ply", tmp_path / "whole.ply", *done.whole())
    assert (tmp_path / "streamed.ply").read_bytes() == (tmp_path / "whole.ply").read_bytes()


def test_a_ply_whose_parts_would_disagree_on_a_fields_type_is_refused(town, tmp_path):
    ticks = np.zeros(len(town.points), np.uint64)
    ticks[-1] = 2**60
    roadplane.formats.write(tmp_path / "in.las", roadplane.Scan(town.points, {"ticks": ticks}))
    for _, done in survey.classify([tmp_path / "in.las"]):
        with pytest.raises(roadplane.RoadplaneError, match="--save laz"):
            done.save("ply", tmp_path / "out.ply")
        done.save("laz", tmp_path / "out.laz")
    assert not (tmp_path / "out.ply").exists()
    np.testing.assert_array_equal(roadplane.read(tmp_path / "out.laz").fields["ticks"], ticks)


@pytest.mark.parametrize("tiling", [Tiling((90, 30), 256), Tiling((7, 101), 128)])
def test_borders_change_no_labels(town, tmp_path, tiling):
    path = town.write(tmp_path / "a.las")
    [found], [expected] = labels_of([path], tiling=tiling), labels_of([path])
    assert (found != expected).mean() < 1e-3
    assert (found == town.ground).mean() > 0.995


@pytest.mark.parametrize("batch", [1, 10**9])
def test_neighbours_give_each_other_their_margins(town, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(files, "BATCH", batch)
    west, paths = halves(town, tmp_path)
    assert survey.select(paths, Settings()) == {paths[0]: [paths[1]], paths[1]: [paths[0]]}
    found = labels_of(paths)
    assert (np.concatenate(found) == np.append(town.ground[west], town.ground[~west])).mean() > 0.995
    np.testing.assert_array_equal(labels_of(paths[:1], paths)[0], found[0])


def test_a_file_that_is_all_roof_learns_so_from_its_neighbours(town, tmp_path):
    x, y = (town.points[:, :2] - town.corner).T
    cuts = np.digitize(x, [120, 180]) * 3 + np.digitize(y, [70, 130])
    paths = [town.write(tmp_path / f"{k}.las", cuts == k) for k in range(9)]
    assert labels_of([paths[4]])[0].mean() > 0.99
    assert labels_of([paths[4]], paths)[0].mean() < 0.01


def test_one_place_twice_or_another_system_is_no_neighbour(town, tmp_path):
    west, (before, east) = halves(town, tmp_path)
    after = town.write(tmp_path / "after.las", west, points=town.points - [0, 0, 3])
    other = town.write(tmp_path / "other.las", ~west, system=25833)
    assert survey.select([before, after, other], Settings()) == {}
    found = labels_of([before, after], [east])
    assert (found[0] == town.ground[west]).mean() > 0.995


def test_maps_in_frames_of_their_own_are_no_neighbours(town, tmp_path):
    starts = {"a.las": [10, 10, 110], "b.las": [290, 190, 115]}
    paths = [
        town.write(tmp_path / name, system=None, points=town.points - [*town.corner, 0] - start)
        for name, start in starts.items()
    ]
    assert survey.select(paths, Settings()) == {}
    assert all((found == town.ground).mean() > 0.995 for found in labels_of(paths))


def test_a_drive_of_scans_is_not_streamed(town, tmp_path):
    scan = simulate(sensor=Sensor(columns=300)).scan.points
    paths = [town.write(tmp_path / f"{k}.las", points=scan + np.array([90 * k, 0, 0])) for k in range(3)]
    assert survey.select(paths, Settings()) == {}


def test_feet_are_converted(town, tmp_path):
    path = town.write(tmp_path / "a.las", system=2263, metres=1200 / 3937)
    for _, done in survey.classify([path]):
        _, found = done.whole()
        assert done.unit == "ft"
        assert np.median(abs(found.height - (town.points[:, 2] - town.z_at(town.points[:, :2])))) < 0.03


@pytest.mark.parametrize("name", ["west.laz", "east.las"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_cut_file_is_refused_by_name_and_its_neighbour_is_done(town, tmp_path, name, kept):
    _, paths = halves(town, tmp_path)
    cut = tmp_path / name
    cut.write_bytes(cut.read_bytes()[: int(kept * cut.stat().st_size)])
    found = dict(zip(paths, labels_of(paths), strict=True))
    assert name in str(error := found.pop(cut))
    assert isinstance(error, FileError)
    assert found.popitem()[1].any()


def test_files_without_ground_are_refused(town, tmp_path):
    noise = np.random.default_rng(0).uniform(1, 20, (20_000, 3))
    paths = [town.write(tmp_path / "noise.las", points=noise), town.write(tmp_path / "empty.las", slice(0))]
    assert isinstance(labels_of(paths[:1])[0], roadplane.NoGroundError)
    assert isinstance(labels_of(paths[1:])[0], roadplane.RoadplaneError)


def test_workers_give_the_same_labels(town, tmp_path):
    def mapper(function, items):
        return ordered_map(function, items, len(items), jobs=2, chunk=1)

    _, paths = halves(town, tmp_path)
    for found, expected in zip(labels_of(paths, mapper=mapper), labels_of(paths), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_no_scratch_file_stays(town, tmp_path):
    path, out = town.write(tmp_path / "a.las"), tmp_path / "out"
    (out / ".roadplane-tiles-killed").mkdir(parents=True)
    classify = partial(labels_of, [path], scratch=out)
    assert "worker died" in str(classify(mapper=lambda function, items: [None] * len(items))[0])
    assert not any(out.iterdir())

    def interrupted(function, items):
        function(items[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        classify(mapper=interrupted)
    assert not any(out.iterdir())
