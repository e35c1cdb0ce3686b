"""The papers' random data: inliers uniform on a subspace's unit sphere, outliers on the whole sphere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.subspace.problem import Matrix


class Sample(NamedTuple):
    points: Matrix  # (N + M, D), of unit length, shuffled
    is_inlier: NDArray[np.bool_]
    normals: Matrix  # (D, D − d), orthonormal


def draw(
    ambient: int, dimension: int, inliers: int, outliers: int, noise: float = 0.0, seed: int = 0
) -> Sample:
    """D, d, N and M in the papers' letters. An inlier is N(0, P/d) + N(0, σ²I/D), normalised."""
    random = np.random.default_rng(seed)
    basis = np.linalg.qr(random.normal(size=(ambient, ambient))).Q
    clean = random.normal(size=(inliers, dimension)) @ basis[:, :dimension].T / np.sqrt(dimension)
    noisy = clean + random.normal(size=clean.shape) * noise / np.sqrt(ambient)
    points = np.vstack([noisy, random.normal(size=(outliers, ambient))])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    order = random.permutation(len(points))
    return Sample(points[order], order < inliers, basis[:, dimension:])


class Union(NamedTuple):
    points: Matrix  # (count·N + M, D), of unit length, shuffled
    labels: NDArray[np.intp]  # each point's hyperplane, or −1 for an outlier
    normals: Matrix  # (D, count)

    def accuracy(self, found: NDArray[np.intp]) -> float:
        """The share of inliers that `found` gives to their own hyperplane, whichever way it numbers them."""
        from scipy.optimize import linear_sum_assignment

        agreement = np.zeros((self.labels.max() + 1, found.max(initial=0) + 1))
        both = (self.labels >= 0) & (found >= 0)
        np.add.at(agreement, (self.labels[both], found[both]), 1)
        return float(
            agreement[linear_sum_assignment(agreement, maximize=True)].sum() / (self.labels >= 0).sum()
        )


def draw_union(
    ambient: int, count: int, inliers: int, outliers: int, noise: float = 0.0, seed: int = 0
) -> Union:
    """`count` random hyperplanes, each with `inliers` points as `draw` makes them."""
    random = np.random.default_rng(seed)
    parts = [
        draw(ambient, ambient - 1, inliers, 0 if index else outliers, noise, int(random.integers(2**32)))
        for index in range(count)
    ]
    labels = np.concatenate([np.where(part.is_inlier, index, -1) for index, part in enumerate(parts)])
    order = random.permutation(len(labels))
    points = np.vstack([part.points for part in parts])
    return Union(points[order], labels[order], np.hstack([part.normals for part in parts]))


def outlier_count(inliers: int, share: float) -> int:
    """The M for which M / (N + M) is `share`."""
    return round(inliers * share / (1 - share))
