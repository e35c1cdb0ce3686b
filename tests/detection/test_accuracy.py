"""The default detector against real labels. Floors lie just under docs/benchmarks.md, so a drop fails."""

import detector_trials as trials
import numpy as np
import pytest
import scan_changes as changes
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

import roadplane
from roadplane.datasets import annotations, nuscenes, semantickitti, streets
from roadplane.datasets.classes import GROUND
from roadplane.detection.single_plane import lift
from roadplane.evaluation import scores

# From a robust fit and not from labels, so good to 3 degrees and 0.25 m.
LISTED_PLANES = {
    "opencalib_top_road.pcd": (-0.012, 0.007, 1, 2.09),
    "opencalib_tilted_left.pcd": (-0.694, -0.039, 0.719, 1.64),
    "opencalib_hesai_qt_tilted.pcd": (-0.453, -0.406, 0.794, 1.07),
    "nebula_vls128_street.pcd": (-0.011, 0.007, 1, 1.93),
    "autoware_organised_64x1024.pcd": (0, 0.024, 1, 1.79),
    "libbeam_snowfall.pcd": (0.011, 0.028, 1, 2.15),
    "libbeam_vlp16_ring_time.pcd": (0.009, 0, 1, 0.36),
    "sustech_padded_fields.pcd": (0.035, 0.043, 0.999, 1.73),
    "livox_wide_road.pcd": (-0.017, -0.013, 1, 2.04),
    "argoverse1.ply": (0, -0.005, 1, 0.35),
    "kitti_linefit.ply": (-0.007, -0.003, 1, 1.77),
    "kitti_extract_0000000002.txt": (-0.007, 0.015, 1, 1.75),
}


@pytest.fixture(scope="module")
def kitti(data):
    return [(labelled, roadplane.detect(labelled.scan)) for labelled in semantickitti.load(data)]


def mean_road_f1(pairs, prepare):
    return np.mean(
        [scores.road_f1(one.classes, roadplane.detect(prepare(one.scan)).road) for one, _ in pairs]
    )


def test_semantickitti_ground(kitti):
    assert np.mean([scores.ground_f1(one.classes, found.ground) for one, found in kitti]) >= 0.986
    assert np.mean([scores.strict_f1(one.classes, found.ground) for one, found in kitti]) >= 0.975
    classes = np.concatenate([one.classes for one, _ in kitti])
    assert scores.lost_road_users(classes, np.concatenate([found.ground for _, found in kitti])) <= 0.028


def test_semantickitti_road(kitti):
    plain = np.mean([scores.road_f1(one.classes, found.road) for one, found in kitti])
    assert plain >= 0.905
    assert mean_road_f1(kitti, lambda scan: scan.points) >= plain - 0.04
    turn = Rotation.from_euler("zyx", [70, 25, 140], degrees=True)
    turned = mean_road_f1(kitti, lambda scan: roadplane.Scan(turn.apply(scan.points), scan.fields))
    assert turned == pytest.approx(plain, abs=0.01)
    mapped = mean_road_f1(
        kitti, lambda scan: roadplane.Scan(scan.points + np.array([4e5, 5e6, 99]), scan.fields)
    )
    assert mapped >= 0.9


@pytest.mark.parametrize(("road", "metres"), [(True, 0.02), (False, 0.047)])
def test_semantickitti_plane(kitti, road, metres):
    planes = [(one, roadplane.detect(one.scan, road=road).plane) for one, _ in kitti]
    assert np.mean([scores.plane_gap(one.classes, one.scan.points, plane) for one, plane in planes]) <= metres


def test_the_split_leaves_the_ground_as_it_was(kitti):
    for one, found in kitti:
        unsplit = roadplane.detect(one.scan, road=False)
        np.testing.assert_array_equal(unsplit.labels == 1, found.ground)
        np.testing.assert_array_equal(unsplit.height, found.height)


def test_a_noisier_sensor_does_not_make_the_road_look_rough(kitti):
    def shaken(scan):
        return roadplane.Scan(
            scan.points + np.random.default_rng(0).normal(0, 0.015, scan.points.shape), scan.fields
        )

    assert mean_road_f1(kitti, shaken) >= 0.87


def test_nuscenes(data):
    pairs = [(one.classes, roadplane.detect(one.scan)) for one in nuscenes.load(data)]
    assert np.mean([scores.ground_f1(classes, found.ground) for classes, found in pairs]) >= 0.983
    assert np.mean([scores.road_f1(classes, found.road) for classes, found in pairs]) >= 0.905


@pytest.mark.parametrize(("road", "least"), [(False, 0.99), (True, 0.97)])
def test_the_authors_annotations(data, road, least):
    """Their inliers span a pedestrian street from wall to wall, and the road is only its middle."""
    frames = list(annotations.load(data))
    assert len(frames) == 2
    for one in frames:
        residuals = np.abs(lift(one.scan.points) @ roadplane.detect(one.scan, road=road).plane.coefficients)
        assert roc_auc_score(np.isin(one.classes, GROUND), -residuals) >= least


@pytest.mark.parametrize("name", [*changes.POSES, *changes.SCENES])
def test_every_scan_keeps_its_ground_after_a_change(kitti, name):
    change, least = (changes.POSES[name], 0.97) if name in changes.POSES else (changes.SCENES[name], 0.89)
    least -= 0.01 * (name == "map coordinates")  # only the sample tells how to turn that grid
    for seed, (one, found) in enumerate(kitti):
        changed = change(one.scan.points, one.classes, np.random.default_rng(seed))
        after = roadplane.detect(
            changed.points, road=False, clearance=changed.scale * found.settings.clearance
        )
        assert changed.overlap(found.ground, after.ground) >= least, one.name


def test_crops_never_flip(kitti):
    for one, _ in kitti:
        for name, points in trials.crops(one):
            assert roadplane.detect(points, road=False).plane.normal[2] > 0.98, (one.name, name)


def test_the_order_of_the_rows_and_a_point_fewer_change_next_to_nothing(kitti):
    """The road's network rounds to integers, so where it is unsure one point can move a per cent or two."""
    shuffled, dropped = [], []
    for seed, (one, found) in enumerate(kitti):
        cloud = np.column_stack([one.scan.points, one.scan.fields["intensity"]])
        rows = np.random.default_rng(seed).permutation(len(cloud))
        shuffled.append(trials.instability(cloud, found, rows))
        dropped += [trials.instability(cloud, found, np.sort(rows[gone:])) for gone in (1, 3)]
    assert np.all(np.max(shuffled, axis=0) <= [0.002, 0.01])
    assert np.all(np.max(dropped, axis=0) <= [0.003, 0.03])
    assert np.mean(dropped, axis=0)[1] <= 0.003


def test_hidden_ground(kitti):
    errors = np.concatenate([trials.hidden_ground(one, np.random.default_rng(0)) for one, _ in kitti])
    assert np.median(errors) <= 0.015
    assert np.mean(errors <= 0.05) >= 0.95


def test_streets_ground(data):
    places = {}
    for one in streets.load(data):
        f1 = scores.ground_f1(one.classes, roadplane.detect(one.scan, road=False).ground)
        places.setdefault(one.name.split("/")[0], []).append(f1)
    assert np.mean([np.mean(f1s) for place, f1s in places.items() if place not in streets.ROAD_ONLY]) >= 0.973


@pytest.mark.parametrize("road", [True, False])
@pytest.mark.parametrize(("name", "plane"), LISTED_PLANES.items())
def test_other_sensors_give_their_planes(data, name, plane, road):
    found = roadplane.detect(roadplane.read(data / "formats" / name), road=road).plane
    assert found.normal @ plane[:3] / np.linalg.norm(plane[:3]) > np.cos(np.radians(3))
    assert found.offset == pytest.approx(plane[3], abs=0.25)


def test_an_airborne_tile_in_map_coordinates(data):
    scan = roadplane.read(data / "formats" / "amsterdam_ahn_airborne.laz")
    found = roadplane.detect(scan)
    assert found.plane.normal[2] > np.cos(np.radians(3))
    surveyed = scan.fields["classification"] == 2
    assert (surveyed & found.ground).sum() / (surveyed | found.ground).sum() > 0.95


def test_a_scan_whose_ground_was_removed_is_refused(kitti):
    for one, found in kitti:
        for gone in (np.isin(one.classes, GROUND), found.ground):
            with pytest.raises(roadplane.NoGroundError):
                roadplane.detect(one.scan.points[~gone])


@pytest.mark.parametrize("side_up", [1, -1])
def test_a_scan_thinned_to_voxels_is_still_a_scan(kitti, side_up):
    for one, _ in kitti:
        kept = np.unique(np.floor(one.scan.points / 0.4) @ [1, 1e3, 1e6], return_index=True)[1]
        found = roadplane.detect(one.scan.points[kept] * [1, side_up, side_up])
        assert scores.ground_f1(one.classes[kept], found.ground) > 0.9, one.name


@pytest.mark.parametrize("count", [300, 3000])
def test_a_sparse_scan_is_not_refused(kitti, count):
    for seed, (one, found) in enumerate(kitti):
        few = np.random.default_rng(seed).choice(one.scan.points, count, replace=False)
        assert roadplane.detect(few).plane.normal @ found.plane.normal > np.cos(np.radians(5)), one.name
