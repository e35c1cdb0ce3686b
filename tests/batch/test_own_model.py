"""A road model of the user's own."""

import numpy as np
import pytest

from roadplane.detection.road import model


@pytest.mark.parametrize("content", [None, b"", b"no model", model.SHIPPED.read_bytes()[:-100]], ids=range(4))
def test_a_bad_model_is_named_before_any_work(desk, content):
    desk.drive("d", 2)
    if content is not None:
        desk.file("bad.npz", content)
    errors = desk.detect("d", "--model", "bad.npz", code=1).stderr
    assert (errors.count("\n"), "bad.npz" in errors, desk.files()) == (1, True, [])


def test_another_model_in_the_same_file_is_used_and_redoes_the_scans(desk):
    arguments = desk.scan("a.bin"), "--save", "npy", "--model", desk.file("m.npz", model.SHIPPED.read_bytes())
    desk.detect(*arguments)
    before = np.load("roadplane-out/a.npy")["road_score"]
    assert desk.rewritten(*arguments) == []
    shipped = model.load()
    model.save(arguments[-1], [2 * scale for scale in shipped.scales], shipped.layers)
    assert desk.rewritten(*arguments) == ["a.json", "a.npy"]
    assert (np.load("roadplane-out/a.npy")["road_score"] != before).any()
