import shutil

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score, jaccard_score

import roadplane
from roadplane import NoGroundError, Objects
from roadplane.datasets.classes import BUILDING, CAR, CARRIAGEWAY, OTHER_OBJECT, PERSON, TRUCK
from roadplane.datasets.street import Sensor, Side, Street, Thing, simulate
from roadplane.evaluation import evaluate, objects, peers
from roadplane.evaluation.objects import RoadUsers

CARS = [Thing("box", 9, 1.5, 4.4, 1.8, 1.5), Thing("box", -10, -2, 4.4, 1.8, 1.5)]


def stored(path, classes, instances):
    path.parent.mkdir(parents=True, exist_ok=True)
    (np.asarray(classes, "<u4") | np.asarray(instances, "<u4") << 16).tofile(path)
    return path


@pytest.fixture(scope="module")
def parked():
    bare = Side(parked=0)
    return simulate(
        Street(left=bare, right=bare, cars=0, people=0, things=tuple(CARS)), Sensor(columns=900), 1
    )


@pytest.fixture
def sequence(tmp_path, parked):
    home = tmp_path / "sequences/00"
    classes = np.where(parked.things >= 0, CAR, parked.classes)
    stored(home / "labels/0.label", classes, parked.things + 1)
    (home / "velodyne").mkdir()
    np.c_[parked.scan.points, parked.scan.fields["intensity"]].astype("<f4").tofile(home / "velodyne/0.bin")
    (home / "boxes").mkdir()
    return home


def run(sequence, methods, **options):
    return evaluate(sequence.parents[1], methods, pictures=0, output=sequence / ".out", **options)


@pytest.mark.parametrize("seed", range(10))
def test_the_counts_are_those_of_each_pairs_iou(tmp_path, seed):
    random = np.random.default_rng(seed)
    kinds = np.array([CAR, PERSON, CAR, 254, TRUCK, BUILDING, 0, CAR, PERSON, CAR])
    numbers = np.array([1, 1, 2, 3, 4, 0, 0, 5, 6, 7])
    thing = np.repeat(np.arange(10), [*random.integers(20, 90, 8), 19, 50])
    points = np.where(thing[:, None] == 9, 30.0, 5.0) * np.ones(3)  # the last two are too small and too far
    ids = np.where(random.random(len(thing)) < 0.25, random.integers(-1, 10, len(thing)), thing)
    users = RoadUsers.of(
        stored(tmp_path / "0.label", kinds[thing], numbers[thing]), kinds[thing], points, (0, 0, 0)
    )
    known = kinds[thing] > 1
    best = np.array(
        [
            max(jaccard_score(thing[known] == k, ids[known] == one) for one in range(10))
            for k in (0, 2, 7, 1, 3)
        ]
    )
    found = objects.scores(users.tally(ids))
    assert (found["users"], found["people"]) == (5, 2)
    assert (found["objects_50"], found["objects_70"]) == (np.mean(best >= 0.5), np.mean(best >= 0.7))
    assert found["people_50"] == np.mean(best[3:] >= 0.5)
    assert objects.scores(users.tally(np.full(len(ids), -1))) == {}


@pytest.mark.parametrize(("turn", "error"), [(0, 0), (4, 4), (-177, 3), (180, 0), (90, 90), (-100, 80)])
def test_a_heading_is_wrong_by_its_angle_to_the_cars_length(tmp_path, turn, error):
    path, classes = stored(tmp_path / "labels/0.label", [CAR] * 30, [1] * 30), np.full(30, CAR)
    (tmp_path / "boxes").mkdir()
    (tmp_path / "boxes/0.txt").write_text(
        "Car 10 5 0 4 2 1.5 0.5\ncone 10 5 0 1 1 1 2\ncar 20 5 0 4 2 1.5 1\n\n"
    )
    users = RoadUsers.of(path, classes, np.tile([9.0, 5, 0], (30, 1)), (1, 0, 0))
    boxes = np.array([[10, 5, 0, 4, 2, 1.5, 0.5 + np.radians(turn)]])
    found = Objects(ids=np.zeros(30, np.int32), boxes=boxes, on_road=np.ones(1, bool), axes=np.eye(3))
    assert objects.scores(users.tally(found.ids, found))["heading_error"] == pytest.approx(error)


def test_a_run_scores_ours_the_peers_and_predictions(sequence, parked, tmp_path, no_plots, capfd):
    (sequence / "boxes/0.txt").write_text(
        "".join(f"car {c.ahead} {c.left} -1 4.4 1.8 1.5 0.17\n" for c in CARS)
    )
    one = np.where(parked.things == 0, OTHER_OBJECT, CARRIAGEWAY)
    stored(tmp_path / "mine/0.label", one, 7 * (parked.things == 0))
    done = run(sequence, "dpcp,travel,euclidean,patchworkpp", predictions=tmp_path / "mine")
    found = {method: means.get("objects_50") for method, means in done.means.items()}
    assert found == {"dpcp": 1, "travel": 1, "euclidean": 1, "patchworkpp": None, "mine": 0.5}
    assert done.means["dpcp"]["heading_error"] == pytest.approx(np.degrees(0.17), abs=2)
    assert "Found at IoU 0.5" in done.text() and capfd.readouterr() == ("", "")


def test_a_refusal_finds_no_object(sequence, no_plots):
    for path in list(sequence.glob("*/0.*")):
        shutil.copy(path, path.with_stem("1"))
    answers = iter([roadplane.detect])

    def once(scan):
        if not (detect := next(answers, None)):
            raise NoGroundError("none")
        return detect(scan)

    assert run(sequence, once).means["once"]["objects_50"] == 0.5


@pytest.mark.parametrize("peer", ["travel", "euclidean"])
def test_a_peer_finds_no_object_on_bare_ground(peer):
    places = np.random.default_rng(0).uniform(-20, 20, (40_000, 2))
    cloud = np.c_[places, np.full((len(places), 2), (-1.73, 1))].astype(np.float32)
    cloud = cloud[np.hypot(*places.T) > 3]
    assert np.mean(peers.PEERS[peer].segmenter(1.73)(cloud).objects >= 0) < 0.02


def test_a_bad_file_of_boxes_is_named(sequence):
    (sequence / "boxes/0.txt").write_text("car 1 2\n")
    with pytest.raises(objects.FileError, match=r"boxes.0\.txt"):
        run(sequence, "dpcp")


def test_euclidean_clusters_are_those_of_scikit_learn(parked):
    _, cloud = peers.valid_cloud(parked.scan)
    ids = peers.PEERS["euclidean"].segmenter(1.73)(cloud).objects
    taken = np.flatnonzero(ids >= 0)[::3]
    assert adjusted_rand_score(ids[taken], DBSCAN(0.7, min_samples=1).fit_predict(cloud[taken, :2])) > 0.9
