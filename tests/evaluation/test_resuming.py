"""A run gives the same scores on any workers, and in any number of sittings."""

import json

import pytest

from roadplane.evaluation import evaluate, plan

pytestmark = pytest.mark.usefixtures("no_plots")


def results(run):
    document = json.loads(run.json.read_text())
    return {key: [row | {"seconds": 0} for row in document[key]] for key in ("rows", "means", "obstacles")}


@pytest.fixture
def scored(monkeypatch):
    """The names of the frames that are worked on. A name put there first interrupts the run at that frame."""
    names, score_frame = [], plan.score_frame

    def spy(frame, *rest):
        if names[:1] == [f"stop at {frame.name}"]:
            names.clear()
            raise KeyboardInterrupt
        names.append(frame.name)
        return score_frame(frame, *rest)

    monkeypatch.setattr(plan, "score_frame", spy)
    return names


def interrupt(scored, **options):
    scored[:] = ["stop at 00/000002"]
    with pytest.raises(KeyboardInterrupt):
        evaluate("semantickitti", "dpcp", **options)


def test_an_interrupted_run_is_finished_with_the_same_results(dataset, options, scored):
    interrupt(scored, obstacles=1, **options)
    assert not list(options["output"].glob("eval-*"))
    resumed = evaluate("semantickitti", "dpcp", obstacles=1, **options)
    assert (scored, resumed.resumed) == (["00/000002", "04/000000"], 2)
    assert list(options["output"].iterdir()) == [resumed.folder]
    assert results(resumed) == results(evaluate("semantickitti", "dpcp", obstacles=1, **options))


def test_nothing_stale_is_resumed(dataset, options, scored):
    interrupt(scored, **options)
    assert evaluate("semantickitti", "dpcp", threshold=0.1, **options).resumed == 0
    labels = options["data"] / "sequences/00/labels/000001.label"
    dataset["00/000001"][::-1].astype("<u4").tofile(labels)
    scored.clear()
    evaluate("semantickitti", "dpcp", **options)
    assert scored == ["00/000001", "00/000002", "04/000000"]


def test_force_scores_everything_again(dataset, options, scored):
    interrupt(scored, **options)
    assert (evaluate("semantickitti", "dpcp", force=True, **options).resumed, len(scored)) == (0, 4)


def test_after_a_bad_file_is_mended_only_its_frame_is_scored(dataset, options, scored):
    labels = options["data"] / "sequences/00/labels/000001.label"
    whole = labels.read_bytes()
    labels.write_bytes(whole[:-4])
    assert "unreadable: 1" in evaluate("semantickitti", "dpcp", **options).heading
    labels.write_bytes(whole)
    scored.clear()
    mended = evaluate("semantickitti", "dpcp", **options)
    assert (scored, mended.failures, mended.means["dpcp"]["frames"]) == (["00/000001"], [], 4)


def test_a_missing_label_file_is_named(dataset, options):
    (options["data"] / "sequences/00/labels/000001.label").unlink()
    assert "for want of labels: 1 (00/000001)" in evaluate("semantickitti", "dpcp", **options).heading


def test_processes_and_a_dask_cluster_give_the_same_results(dataset, options):
    distributed = pytest.importorskip("distributed")
    options |= {"sequence": "semantickitti", "methods": "dpcp,ransac", "seeds": 2}
    alone = results(evaluate(**options))
    assert results(evaluate(**options, jobs=2)) == alone
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        assert results(evaluate(**options, scheduler=cluster.scheduler_address)) == alone
