"""The road network in torch, and its conversion to and from the model file's integers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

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
CLIPPED = 1e-4


class Network(nn.Module):
    def __init__(self, layers: Sequence[tuple[int, int]] = LAYERS) -> None:
        super().__init__()
        self.layers, inputs = nn.ModuleList(), len(CHANNELS)
        for size, outputs in layers:
            layer = nn.Conv2d(inputs, outputs, size, stride=2 - size % 2, padding=(size - 1) // 2)
            nn.init.kaiming_normal_(layer.weight)
            nn.init.constant_(layer.bias, 0.05)
            layer.weight.data *= 0.5 if size == 1 else 1
            self.layers.append(layer)
            inputs = outputs
        # The half cells of a square start alike.
        layer.weight.data[:] = 0.3 * layer.weight.data[:1]
        self.to(memory_format=torch.channels_last)

    def forward(self, image: torch.Tensor, seen: list[torch.Tensor] | None = None) -> torch.Tensor:
        """Log odds, (batch, rows, columns, 16). Each layer's activations are added to `seen`."""
        kept = []
        for layer in self.layers[:-1]:
            if layer.kernel_size[0] == 2:
                kept.append(image)
            image = functional.relu_(layer(image))
            if layer.kernel_size[0] == 1:
                image = kept.pop() + functional.interpolate(image, scale_factor=2)
            if seen is not None:
                seen.append(image)
        return self.layers[-1](image).permute(0, 2, 3, 1)


def as_tensor(images: Sequence[NDArray[np.int8]], kind: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.from_numpy(np.stack(images)).to(kind).div_(STEPS).permute(0, 3, 1, 2)


def to_integers(network: Network, images: Sequence[NDArray[np.int8]]) -> list[Layer]:
    """Each channel's step is set by what it reaches on these images."""
    seen: list[torch.Tensor] = []
    with torch.no_grad():
        network(as_tensor(images), seen)
    steps = [np.quantile(one.numpy(), 1 - CLIPPED, axis=(0, 2, 3)).clip(1e-3) / MOST for one in seen]
    kept = []
    for number, layer in enumerate(network.layers[:-1]):
        if layer.kernel_size[0] == 2:
            kept.append(number - 1)
        elif layer.kernel_size[0] == 1:  # what is added together shares its steps
            steps[kept.pop()] = steps[number]
    steps = [
        np.full(len(CHANNELS), 1 / STEPS),
        *steps,
        np.full(len(network.layers[-1].bias), 1 / STEPS_OF_ODDS),
    ]

    layers = []
    for number, layer in enumerate(network.layers):
        real = layer.weight.detach().numpy().transpose(0, 2, 3, 1) * steps[number]
        real /= steps[number + 1][:, None, None, None]
        gains = np.abs(real).max(axis=(1, 2, 3)).clip(1e-12) / MOST
        weights = np.rint(real / gains[:, None, None, None]).astype(np.int8, order="C")
        biases = layer.bias.detach().numpy() / steps[number + 1] + _offset(
            number, len(steps) - 1, weights, gains
        )
        layers.append(Layer(weights, gains.astype(np.float32), biases.astype(np.float32)))
    return layers


def from_integers(layers: Sequence[Layer]) -> Network:
    network = Network([(layer.weights.shape[1], len(layer.weights)) for layer in layers])
    for number, ((weights, gains, biases), layer) in enumerate(zip(layers, network.layers, strict=True)):
        steps = STEPS_OF_ODDS if number == len(layers) - 1 else STEPS
        real = weights * gains[:, None, None, None] * (STEPS / steps)
        layer.weight.data[:] = torch.from_numpy(real).permute(0, 3, 1, 2)
        layer.bias.data[:] = torch.from_numpy((biases - _offset(number, len(layers), weights, gains)) / steps)
    return network


def _offset(
    number: int, count: int, weights: NDArray[np.int8], gains: NDArray[np.floating]
) -> NDArray | float:
    """What a bias gains, so that rounding down rounds to the nearest, and inputs and answers have no sign."""
    if number == 0:
        return 0.5 - (MOST_INPUT + 1) * weights.sum(axis=(1, 2, 3)) * gains
    return (MOST + 1) / 2 if number == count - 1 else 0.5
