"""Training, in torch. Muon (Jordan et al., 2024) moves the convolutions, and Adam the rest."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from roadplane.detection.road.inputs import WINDOW
from roadplane.detection.road.model import Layer
from roadplane.training import network
from roadplane.training.examples import POINTS, Example, answers_at, varied

BATCH, CALIBRATION_SCANS = 8, 64
# Most steps see only these cells each way, which hold the near ground and take under half of the time.
CROP, CROP_START, WHOLE_SHARE = 96, 16, 0.2
# Real roads have oddities that simulated ones lack, and the network takes an oddity for the road's end.
ROAD_WEIGHT = 1.4
# The weight of two views' disagreement, beside that of their errors.
AGREEMENT = 0.7
MOMENTUM, DECAY, ADAM_SHARE = 0.92, 0.02, 0.2
# The rate rises over this first share of the steps, and falls to nothing over this last.
WARM_UP, COOL_DOWN = 0.01, 0.7
# Of the quintic iteration that brings a matrix's singular values near to 1.
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)

Source = Callable[[np.random.Generator], Example]


class Learner:
    def __init__(self, layers: Sequence[network.Real], threads: int = 0) -> None:
        torch.set_num_threads(threads or torch.get_num_threads())
        self.rng = np.random.default_rng(0)
        self.layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in layers]
        self.arrays = [array for layer in self.layers for array in layer]
        self.ties = [torch.from_numpy(np.sort(one, axis=0)) for one in network.ties(layers)]
        self.momenta = [torch.zeros_like(weights) for weights, _ in self.layers[:-1]]
        self.adam = torch.optim.Adam([self.arrays[-2], *self.arrays[1::2]], betas=(0.9, 0.99), foreach=True)
        self._tie()

    def step(self, draw: Source, rate: float, progress: float, views: int = 2) -> float:
        """`progress` runs from 0 to 1. With two views of each scan, it also learns that they agree."""
        rate *= min(progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)
        loss = self._loss([draw(self.rng) for _ in range(BATCH // views)], views)
        for array, slope, mirrors in zip(
            self.arrays, torch.autograd.grad(loss, self.arrays), self.ties, strict=True
        ):
            array.grad = slope.take(mirrors).mean(0).view_as(array)
        torch.nn.utils.clip_grad_norm_(self.arrays, 1.0, foreach=True)
        self.adam.param_groups[0]["lr"] = ADAM_SHARE * rate
        self.adam.step()
        with torch.no_grad():
            for (weights, _), momentum in zip(self.layers, self.momenta, strict=False):
                momentum.lerp_(weights.grad, 1 - MOMENTUM)
                weights.mul_(1 - rate * DECAY).sub_(
                    _orthogonal(weights.grad.lerp(momentum, MOMENTUM)), alpha=rate
                )
        self._tie()
        return float(loss.item())

    def odds(
        self, images: Sequence[NDArray[np.int8]], seen: list[NDArray[np.float32]] | None = None
    ) -> torch.Tensor:
        """Log odds, (batch, rows, columns, 16). Each layer's activations are added to `seen`."""
        image, kept = torch.from_numpy(np.stack(images)).float().div_(network.STEPS).permute(0, 3, 1, 2), []
        for weights, biases in self.layers[:-1]:
            size = weights.shape[1]
            if size == 2:
                kept.append(image)
            image = functional.conv2d(
                image, weights.permute(0, 3, 1, 2), biases, 2 - size % 2, (size - 1) // 2
            ).relu_()
            if size == 1:
                image = kept.pop() + functional.interpolate(image, scale_factor=2)
            if seen is not None:
                seen.append(image.permute(0, 2, 3, 1).numpy())
        return functional.linear(image.permute(0, 2, 3, 1), self.arrays[-2].flatten(1), self.arrays[-1])

    def integers(self, draw: Source) -> list[Layer]:
        seen: list[NDArray[np.float32]] = []
        with torch.no_grad():
            self.odds([draw(self.rng).image() for _ in range(CALIBRATION_SCANS)], seen)
        return network.to_integers([(w.detach().numpy(), b.detach().numpy()) for w, b in self.layers], seen)

    def _tie(self) -> None:
        for array, mirrors in zip(self.arrays, self.ties, strict=True):
            array.data = array.data.take(mirrors[0]).view_as(array)

    def _loss(self, batch: Sequence[Example], views: int) -> torch.Tensor:
        start, side = (0, WINDOW) if self.rng.random() < WHOLE_SHARE * views else (CROP_START, CROP)
        images, places = zip(*(view for one in batch for view in varied(one, views, self.rng)), strict=True)
        moved, shape = np.stack(places, axis=1) - 2 * start, (len(batch), views, POINTS)
        inside = torch.from_numpy(((moved >= 0) & (moved < 2 * side)).all(axis=0)).view(shape)
        at = torch.from_numpy(answers_at(moved.clip(0, 2 * side - 1), side)).long()
        odds = self.odds([image[start : start + side, start : start + side] for image in images])
        odds = odds.flatten(1).gather(1, at).view(shape)
        road = torch.from_numpy(np.stack([one.road for one in batch])).float()[:, None].expand(shape)
        errors = functional.binary_cross_entropy_with_logits(
            odds, road, inside.float(), reduction="none", pos_weight=torch.tensor(ROAD_WEIGHT)
        )
        if views > 1:  # the symmetric Kullback-Leibler divergence
            errors = errors + AGREEMENT * odds.diff(dim=1) * odds.sigmoid().diff(dim=1) * inside.all(1, True)
        # F1 is relative to the road's size, so a narrow road's points count for more.
        return (errors / (0.5 + road.mean(2, True))).mean()


def _orthogonal(update: torch.Tensor) -> torch.Tensor:
    a, b, c = NEWTON_SCHULZ
    matrix = update.flatten(1) / (update.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.view_as(update)
