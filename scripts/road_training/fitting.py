"""The training loop. Muon (Jordan et al., 2024) moves the convolutions, and Adam the rest."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from road_training.examples import HALF_CELLS, Example, Lesson, varied
from road_training.network import Network, as_tensor

BATCH = 8
# Real roads have oddities that simulated ones lack, and the network takes an oddity for the road's end.
ROAD_WEIGHT = 1.4
MOMENTUM, DECAY, ADAM_SHARE = 0.92, 0.02, 0.2
# The rate rises over so many steps, and falls to nothing over this last share of them.
WARM_UP, COOL_DOWN = 30, 0.7
# Of the quintic iteration that brings a matrix's singular values near to 1.
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
# Without the processor's own bfloat16, it is slower than float32.
NUMBERS = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def fit(
    network: Network, draw: Callable[[np.random.Generator], Example], steps: int, rate: float, seed: int
) -> Iterator[float]:
    """Yields each step's loss."""
    rng = np.random.default_rng(seed)
    matrices = [layer.weight for layer in network.layers[:-1]]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    adam = torch.optim.Adam(
        [network.layers[-1].weight, *(one.bias for one in network.layers)], betas=(0.9, 0.99)
    )
    for step in range(steps):
        now = rate * min((step + 1) / WARM_UP, 1, (steps - step) / (COOL_DOWN * steps))
        loss = loss_of(network, [varied(draw(rng), rng) for _ in range(BATCH)])
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.param_groups[0]["lr"] = ADAM_SHARE * now
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta, strict=True):
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                matrix.mul_(1 - now * DECAY).sub_(
                    _orthogonal(matrix.grad.lerp(momentum, MOMENTUM)), alpha=now
                )
        yield loss.item()


def loss_of(network: Network, batch: Sequence[Lesson]) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=NUMBERS is torch.bfloat16):
        odds = network(as_tensor([one.image for one in batch], NUMBERS))
    answers = [number * HALF_CELLS**2 + answer_at(*one.places) for number, one in enumerate(batch)]
    road = [one.road.astype(np.float32) for one in batch]
    weights = [one.weights.astype(np.float32) / (len(one.weights) * len(batch)) for one in batch]
    at, targets, shares = (torch.from_numpy(np.concatenate(parts)) for parts in (answers, road, weights))
    chosen = odds.reshape(-1).index_select(0, at).float()
    return functional.binary_cross_entropy_with_logits(
        chosen, targets, shares, reduction="sum", pos_weight=torch.tensor(ROAD_WEIGHT)
    )


def answer_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    rows, columns = rows.astype(np.int32), columns.astype(np.int32)
    return ((rows >> 2) * (HALF_CELLS // 4) + (columns >> 2)) * 16 + (rows & 3) * 4 + (columns & 3)


def _orthogonal(update: torch.Tensor) -> torch.Tensor:
    a, b, c = NEWTON_SCHULZ
    matrix = update.reshape(len(update), -1)
    matrix = (matrix / (matrix.norm() + 1e-7)).to(NUMBERS)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.reshape(update.shape)
