"""From a grid of scores to smooth lines."""

import numpy as np
import pytest

from roadplane.detection.road.edges import contours, lines


def traced(scores, seen=1):
    fields = np.float32(np.broadcast_arrays(seen, scores, 3))
    return contours.trace(contours.Cells(*fields), 0.05)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_disc_gives_one_anticlockwise_loop_whichever_part_is_unseen(hidden, turns):
    y, x = np.indices((48, 48)) + 0.5
    seen = np.rot90(~(hidden & (np.abs(x - 24) < 6) & (y < 24)), turns)
    found = traced(1.5 - np.hypot(x - 24, y - 24) / 12, seen)
    out = (found.places - 24) @ [1, 1j]
    assert np.abs(out) == pytest.approx(12, abs=0.1)
    assert np.angle(out[1:] / out[:-1]).sum() == pytest.approx(2 * np.pi)
    assert found.linked.all() and (found.heights == 3).all()


@pytest.mark.parametrize(("score", "seen"), [(0, 1), (1, 1), (np.arange(16) / 15, 0)])
def test_there_is_no_edge_unless_both_kinds_of_ground_are_seen(score, seen):
    assert len(traced(score * np.ones((16, 16)), seen).places) == 0


def test_a_smoothed_line_keeps_its_ends_and_a_loop_stays_closed():
    zigzag = np.column_stack([np.arange(41) / 4, np.arange(41) % 2 / 5, np.ones(41)])
    square = np.array([[20, 0, 0], [28, 0, 0], [28, 8, 0], [20, 8, 0], [20, 0, 0]], float)
    loop, line = lines.finish([zigzag, square, np.full((3, 3), 50.0)], lines.LineOptions())
    assert line[[0, -1]] == pytest.approx(zigzag[[0, -1]])
    assert line[8:-8, 1] == pytest.approx(0.1, abs=0.02)
    assert np.array_equal(loop[0], loop[-1])
    assert loop[0] + loop[64] == pytest.approx([48, 8, 0])
