"""Seeded draws, and a smooth random field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Draw:
    def __init__(self, seed: int, stream: int) -> None:
        # The stream keeps a street, a sensor and a sweep of one seed independent.
        self._rng = np.random.default_rng([seed, stream])

    def between(self, low: float, high: float, chance: float = 1.0) -> float:
        """Uniform with that chance, and otherwise 0."""
        return low + (high - low) * self._rng.random() if chance == 1 or self.happens(chance) else 0.0

    def spread(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return float(low * (high / low) ** self._rng.random())

    def happens(self, chance: float) -> bool:
        return self._rng.random() < chance

    def sign(self) -> int:
        return 1 if self.happens(0.5) else -1

    def count(self, most: int) -> int:
        return int(self._rng.integers(most + 1))

    def among(self, chances: dict[str, float]) -> Any:
        shares = np.cumsum(list(chances.values()))
        return list(chances)[int(np.searchsorted(shares, self._rng.random() * shares[-1]))]


class Noise:
    """A field of about unit size, with features `scale` metres wide: two waves, each bent by another."""

    def __init__(self, draw: Draw, scale: float) -> None:
        start = draw.between(0, np.pi)
        turns = [start + quarter * np.pi / 2 + draw.between(-0.6, 0.6) for quarter in (0, 1, 1, 0)]
        rates = [share * draw.between(1.2, 2.2) / scale for share in (1, 0.55, 1, 0.55)]
        self._waves = [
            (float(rate * np.cos(turn)), float(rate * np.sin(turn)), draw.between(0, 2 * np.pi))
            for rate, turn in zip(rates, turns, strict=True)
        ]

    def __call__(self, x: Array, y: Array) -> Array:
        a, b, c, d = (east * x + north * y + phase for east, north, phase in self._waves)
        return np.asarray(np.sin(a + 2 * np.sin(b)) + np.sin(c + 2 * np.sin(d)))
