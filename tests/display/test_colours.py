import itertools

import numpy as np
import pytest

from roadplane.display import colours

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize("palette", [colours.KIND_COLOURS, colours.ERROR_COLOURS])
def test_colour_blind_readers_tell_the_colours_apart(palette, vision):
    linear = (np.array(list(palette.values())) / 255) ** 2.2
    seen = 255 * np.clip(linear @ np.transpose(VISION[vision]), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 55


def test_each_label_has_its_colour():
    found = colours.label_colours(np.array([2, 255, 0, 1], np.uint8))
    assert found.dtype == np.uint8
    assert [tuple(colour) for colour in found] == [colours.LABEL_COLOURS[label] for label in (2, 255, 0, 1)]


def test_shading_lightens_non_ground_with_height_and_leaves_the_rest():
    labels, height = np.uint8([0, 0, 0, 1, 2, 255]), np.float32([0.2, 2, 500, 0.1, -0.1, np.nan])
    found = colours.shaded_label_colours(labels, height)
    assert found[0, 0] < found[1, 0] < found[2, 0]
    assert np.array_equal(found[3:], colours.label_colours(labels[3:]))


def test_higher_is_lighter_and_nan_is_invalid():
    found = colours.height_colours(np.array([-np.inf, -0.1, 0, 0.1, 1, 3, 1e30, np.nan], np.float32))
    assert found.dtype == np.uint8
    assert np.all(np.diff(found[:-1] @ (0.21, 0.72, 0.07)) > 0)
    assert tuple(found[-1]) == colours.LABEL_COLOURS[255]


def test_each_outcome_has_its_colour():
    found, truth, scored = np.array([[1, 1, 0, 0, 1], [1, 0, 1, 0, 1], [1, 1, 1, 1, 0]], bool)
    names = ["correctly found", "falsely found", "missed", "correctly rejected", "not scored"]
    assert [tuple(colour) for colour in colours.error_colours(found, truth, scored)] == [
        colours.ERROR_COLOURS[name] for name in names
    ]
