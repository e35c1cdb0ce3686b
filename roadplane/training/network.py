"""The road network's weights as real numbers: their symmetry, and their conversion to the file's integers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.road.inputs import CHANNELS, MOST_INPUT
from roadplane.detection.road.model import Layer

# Each layer's size and outputs. roadplane/_native/road/network.hpp tells what each size does.
LAYERS = (
    *((4, 16), (3, 16), (2, 32), (3, 32), (2, 48), (3, 48), (2, 64), (3, 64), (3, 64), (3, 64)),
    *((1, 48), (3, 48), (1, 32), (3, 32), (1, 16), (3, 16), (1, 16)),
)
# Integer steps to 1: of an input or an activation, and of the log odds that the last layer gives.
STEPS, STEPS_OF_ODDS = 32, 8
MOST = 127
# The share of a channel's activations that may be clipped.
CLIPPED = 1e-5
# When the rows are mirrored, or the columns, each channel of sixteen swaps with the one whose number differs
# in these bits. The last layer's are the half cells of a square.
SWAPS = np.repeat([[0, 1, 0, 2, 2], [0, 0, 1, 1, 1]], [4, 2, 2, 4, 4], axis=1)
LAST_SWAPS = np.full((2, 16), [[12], [3]])

# A layer's weights, (outputs, size, size, inputs), and its biases.
Real = tuple[NDArray[np.float32], NDArray[np.float32]]


def fresh(seed: int) -> list[Real]:
    rng, layers, inputs = np.random.default_rng(seed), [], len(CHANNELS)
    for size, outputs in LAYERS:
        weights = rng.normal(0, (2 / inputs) ** 0.5 / max(size, 2), (outputs, size, size, inputs))
        layers.append((weights.astype(np.float32), np.full(outputs, 0.05, np.float32)))
        inputs = outputs
    return layers


def ties(layers: Sequence[Real]) -> list[NDArray[np.intp]]:
    """For each array of each layer, (4, size): the flat indices of each number and of its mirror images.

    Where those four are equal, a mirrored scan gets exactly the mirrored answer.
    """
    found, before = [], np.tile(np.arange(len(CHANNELS)), (2, 1))
    for number, (weights, _) in enumerate(layers, 1):
        swaps = np.arange(len(weights)) ^ np.tile(
            LAST_SWAPS if number == len(layers) else SWAPS, len(weights) // 16
        )
        own = np.arange(weights.size).reshape(weights.shape)
        rows, columns = (np.flip(own, 1 + axis)[swaps[axis]][..., before[axis]].ravel() for axis in (0, 1))
        found += [np.array([np.arange(len(a)), a, b, a[b]]) for a, b in ((rows, columns), swaps)]
        before = swaps
    return found


def to_integers(layers: Sequence[Real], seen: Sequence[NDArray[np.float32]]) -> list[Layer]:
    """Each channel's step is set by what it reaches in `seen`, the activations of all layers but the last."""
    steps = [
        np.quantile(one, 1 - CLIPPED, axis=(0, 1, 2))[mirrors].max(axis=0).clip(1e-3) / MOST
        for one, mirrors in zip(seen, ties(layers)[1:-1:2], strict=True)
    ]
    kept = []
    for number, (weights, _) in enumerate(layers[:-1]):
        if weights.shape[1] == 2:
            kept.append(number - 1)
        elif weights.shape[1] == 1:  # what is added together shares its steps
            steps[kept.pop()] = steps[number]
    steps = [np.full(len(CHANNELS), 1 / STEPS), *steps, np.full(len(layers[-1][1]), 1 / STEPS_OF_ODDS)]

    found = []
    for number, (weights, biases) in enumerate(layers):
        real = weights * steps[number] / steps[number + 1][:, None, None, None]
        gains = np.abs(real).max(axis=(1, 2, 3)).clip(1e-12) / MOST
        whole = np.rint(real / gains[:, None, None, None]).astype(np.int8, order="C")
        shifted = biases / steps[number + 1] + _offset(number, len(layers), whole, gains)
        found.append(Layer(whole, gains.astype(np.float32), shifted.astype(np.float32)))
    return found


def from_integers(layers: Sequence[Layer]) -> list[Real]:
    found = []
    for number, (weights, gains, biases) in enumerate(layers):
        steps = STEPS_OF_ODDS if number == len(layers) - 1 else STEPS
        shifted = (biases - _offset(number, len(layers), weights, gains)) / steps
        found.append((weights * gains[:, None, None, None] * (STEPS / steps), shifted.astype(np.float32)))
    return found


def _offset(number: int, count: int, weights: NDArray[np.int8], gains: NDArray[Any]) -> Any:
    """What a bias gains, so that rounding down rounds to the nearest, and inputs and answers have no sign."""
    if number == 0:
        return 0.5 - (MOST_INPUT + 1) * weights.sum(axis=(1, 2, 3)) * gains
    return (MOST + 1) / 2 if number == count - 1 else 0.5
