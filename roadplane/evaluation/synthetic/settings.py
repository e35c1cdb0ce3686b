"""The settings of `roadplane synthetic`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from roadplane.config import SINGLE_PLANE_METHODS, check
from roadplane.rules import Rule, between, number, one_of, require, require_each, whole, word_list

EXPERIMENTS = ("phase", "convergence", "tolerance", "noise", "noisy-convergence", "clustering")
# The methods that solve linear programs, and take a hundred times as long as the rest.
SLOW_METHODS = ("alp", "se-rpca")
# These keep the largest data set to a few hundred megabytes.
MOST_AMBIENT = 200
MOST_INLIERS = 5000
MOST_OUTLIER_SHARE = 0.95
SOLVER = Rule(
    f"one of {', '.join(SINGLE_PLANE_METHODS)}, or your own as module:function",
    lambda name: name in SINGLE_PLANE_METHODS or re.fullmatch(r"[\w.]+:[\w.]+", name),
)


@dataclass(frozen=True)
class SyntheticSettings:
    """configs/synthetic.toml explains each."""

    experiments: Sequence[str] = EXPERIMENTS
    output: str = "roadplane-out/synthetic"
    seed: int = 0
    trials: int = 5
    slow_trials: int = 1
    ambient: int = 30
    methods: Sequence[str] = SINGLE_PLANE_METHODS
    inliers: int = 300
    dimensions: Sequence[int] = (5, 10, 15, 20, 25, 29)
    outlier_shares: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    hyperplane_inliers: int = 500
    hyperplane_outlier_share: float = 0.7
    noise_levels: Sequence[float] = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
    inlier_counts: Sequence[int] = (200, 300, 400, 600, 800, 1200)
    hyperplanes: int = 3
    cluster_ambients: Sequence[int] = (4, 9, 30)
    cluster_inliers_per_dimension: int = 50
    cluster_outlier_shares: Sequence[float] = (0.1, 0.3, 0.5, 0.7)
    cluster_noise: float = 0.0

    def __post_init__(self) -> None:
        check(self)
        named = (name if ":" in name else name.lower() for name in word_list("methods", self.methods))
        object.__setattr__(self, "methods", tuple(named))
        require(self, ambient=whole(2, MOST_AMBIENT), seed=whole(0, 2**32))
        trials, inliers = whole(1, 10_000), whole(self.ambient, MOST_INLIERS)
        share = number(0, MOST_OUTLIER_SHARE)
        require(self, trials=trials, slow_trials=trials)
        require(self, inliers=inliers, hyperplane_inliers=inliers, hyperplane_outlier_share=share)
        require_each(self, experiments=one_of(EXPERIMENTS), methods=SOLVER)
        require_each(self, dimensions=whole(1, MOST_AMBIENT - 1), outlier_shares=share)
        require_each(self, noise_levels=number(0, 10), inlier_counts=inliers)
        require(self, hyperplanes=whole(1, 20), cluster_inliers_per_dimension=whole(1, 1000))
        require(self, cluster_noise=between(0, 10))
        require_each(self, cluster_ambients=whole(2, MOST_AMBIENT), cluster_outlier_shares=share)

    @property
    def guests(self) -> list[str]:
        """The user's own solvers."""
        return [name for name in self.methods if name not in SINGLE_PLANE_METHODS]

    def trials_of(self, method: str) -> int:
        return self.slow_trials if method in SLOW_METHODS else self.trials
