"""The score's networks in PyTorch, and their fitting."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from frame_training.cases import Array
from frame_training.examples import Example
from roadplane.detection.frame import decision, features, score
from roadplane.detection.frame.proposals import WIDEST

HIDDEN, TRAITS, JUDGING = 96, 40, 48
ROUNDS, BATCH, RATE, DECAY = 4, 192, 0.005, 0.05
# Features are jostled by this much, since no real cloud is quite like a simulated one.
JOSTLE = 0.025
# The chance that the user gives up, and that a map's file states it: where z is up, and where it is not.
GIVEN, STATED, MISSTATED = 0.08, 0.4, 0.04
# Rare cases are drawn often, so that they can be learned. They count for this much, and level maps for more.
OTHER_UNIT, NO_GROUND, LEVEL_MAP = 0.25, 0.7, 2.0
COLUMN = {name: k for k, name in enumerate(features.OF_MAP)}


def _dense(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Examples:
    """With all their proposals in one table."""

    def __init__(self, examples: Sequence[Example]) -> None:
        def joined(name: str) -> Tensor:
            return torch.from_numpy(np.concatenate([np.atleast_1d(getattr(one, name)) for one in examples]))

        (
            self.features,
            self.is_map,
            self.searched,
            self.right,
            self.may_refuse,
            self.other_unit,
            self.upright,
        ) = map(joined, Example._fields)
        self.counts = torch.tensor([len(one.right) for one in examples])
        self.starts = self.counts.cumsum(0) - self.counts

    def scales(self, is_map: bool) -> Tensor:
        """Each feature's usual size among the proposals that matter: the right ones, and some others."""
        sizes = self.features[(self.is_map == is_map) & (self.right | (self.searched == 0))][:50_000].abs()
        usual = sizes.masked_fill(sizes == 0, torch.nan).nanquantile(0.6, dim=0).nan_to_num(1)
        return usual[: len(features.OF_MAP if is_map else features.OF_SCAN)]


class Score(nn.Module):
    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self.scales = {"scan": examples.scales(False), "map": examples.scales(True)}
        self.parts = nn.ModuleDict(
            {name: _dense(len(own), HIDDEN, TRAITS) for name, own in self.scales.items()}
        )
        self.parts["judge"] = _dense(2 * TRAITS + 2, JUDGING, 3)

    def losses(self, examples: Examples, chosen: Tensor) -> Tensor:
        """(rounds, cases): minus the log of the chance that is given to right answers after each round."""
        cases = len(chosen)
        owner = torch.arange(cases).repeat_interleave(examples.counts[chosen])
        firsts = examples.counts[chosen].cumsum(0) - examples.counts[chosen]
        rows = torch.arange(len(owner)) + (examples.starts[chosen] - firsts)[owner]
        table, is_map, right = examples.features[rows], examples.is_map[rows], examples.right[rows]
        traits = torch.zeros(len(rows), TRAITS)
        for name, which in ("scan", ~is_map), ("map", is_map):
            values = table[which, : len(self.scales[name])]
            values = values / (values.abs() + self.scales[name])
            traits[which] = self.parts[name](values + JOSTLE * self.training * torch.randn_like(values))

        upright, (first, second) = examples.upright[chosen], torch.rand(2, cases)
        is_survey = torch.zeros(cases).index_add(0, owner, (right & is_map).float()) > 0
        weights = torch.where(is_survey & upright, LEVEL_MAP, 1.0)
        is_survey |= examples.may_refuse[chosen] & (torch.rand(cases) < 0.3)
        trust = score.STATED * (is_survey & (first < torch.where(upright, STATED, MISSTATED)))
        trust[upright & (second < GIVEN)] = score.GIVEN
        allowed = (trust[owner] < score.GIVEN) | (table[:, COLUMN["expected"]] > decision.GIVEN)
        other_unit, may_refuse = examples.other_unit[chosen], examples.may_refuse[chosen]
        # Millimetres and centimetres are too small for any plane to be fitted.
        is_huge = examples.features[examples.starts[chosen], COLUMN["radius"]] > math.log2(WIDEST / 20)

        losses = []
        for searched in range(ROUNDS):
            known = allowed & (examples.searched[rows] <= searched)
            whose, own, is_right = owner[known], traits[known], right[known]
            strongest = own.new_zeros(cases, TRAITS).scatter_reduce(
                0, whose[:, None].expand_as(own), own, "amax", include_self=False
            )
            beside = torch.cat([strongest, torch.full((cases, 1), searched / 2), trust[:, None]], 1)
            odds = (
                self.parts["judge"](torch.cat([own, beside[whose]], 1))
                .double()
                .clamp(max=score.MOST_LOGIT)
                .exp()
            )
            sums = odds.new_zeros(cases, 6).index_add(
                0, whose, torch.cat([odds, odds * is_right[:, None]], 1)
            )
            _, none, any_unit, found, _, unit = sums.T
            wanted = torch.where(other_unit, unit, found)
            wanted = wanted + none * ((wanted == 0) | may_refuse)
            wanted = torch.where(other_unit & is_huge, any_unit, wanted)
            losses.append(((sums[:, :3].sum(1) + 1e-60).log() - (wanted + 1e-60).log()).float())
        weights = torch.where(other_unit, OTHER_UNIT, torch.where(may_refuse, NO_GROUND, weights))
        return torch.stack(losses) * weights

    def arrays(self) -> dict[str, Array]:
        """As roadplane/detection/frame/score.py reads them."""
        stored = {f"scales of {name}": own for name, own in self.scales.items()}
        for name, part in self.parts.items():
            for k, layer in enumerate(part[::2]):
                stored[f"{name} {k}"] = torch.cat([layer.weight.T, layer.bias[None]])
        return {name: values.detach().numpy() for name, values in stored.items()}


def fit(learner: Score, examples: Examples, epochs: int) -> Iterator[float]:
    """Yields each epoch's mean loss."""
    count = len(examples.counts)
    optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, epochs * (count // BATCH), pct_start=0.1)
    for _ in range(epochs):
        losses = []
        for chosen in torch.randperm(count)[: count // BATCH * BATCH].view(-1, BATCH):
            loss = learner.losses(examples, chosen).mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        yield float(np.mean(losses))
