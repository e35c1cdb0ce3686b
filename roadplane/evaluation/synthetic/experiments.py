"""The experiments. Each is a list of trials, and a trial gives rows of a table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from roadplane import subspace
from roadplane.batch.task import timed
from roadplane.errors import SettingsError
from roadplane.evaluation.synthetic import solvers
from roadplane.evaluation.synthetic.settings import MOST_INLIERS, SyntheticSettings
from roadplane.subspace import clustering as several
from roadplane.subspace import ransac
from roadplane.subspace.linalg import distances, largest_angle
from roadplane.subspace.random_model import Sample, draw, draw_union, outlier_count

Row = dict[str, Any]
Trial = Callable[[], list[Row]]

# Radians within which a normal counts as recovered.
RECOVERED = 1e-3
CONVERGENCE_SOLVERS: dict[str, dict[str, Any]] = {
    "alp": {"method": "alp"},
    "irls": {"method": "irls"},
    "psgm, backtracking": {"rule": subspace.Backtracking()},
    "psgm, geometric": {"rule": subspace.Geometric()},
}
NOISE_METHODS = ("psgm", "irls", "alp", "dpcp-d", "reaper", "pca")
# The search for the most outliers: halvings after the doubling, for 4% steps, and where it gives up.
BISECTIONS = 4
MOST_OUTLIERS = 2**18


def phase(settings: SyntheticSettings) -> list[Trial]:
    """Which methods tell inliers from outliers, by relative dimension and share of outliers."""

    def trial(method: str, dimension: int, share: float, seed: int) -> list[Row]:
        outliers = outlier_count(settings.inliers, share)
        sample = draw(settings.ambient, dimension, settings.inliers, outliers, seed=seed)
        result = solvers.fit(sample.points, settings.ambient - dimension, method, seed=seed)
        case = {"method": method, "dimension": dimension, "outlier_share": share, "seed": seed}
        return [case | {"separated": int(separates(result, sample))} | outcome(result, sample)]

    if max(settings.dimensions) >= settings.ambient:
        raise SettingsError(f"each of dimensions must be below ambient, which is {settings.ambient}")
    for method in subspace.METHODS.keys() & settings.methods:
        check_size(method, settings.inliers, max(settings.outlier_shares))
    return [
        partial(trial, method, dimension, share, seed)
        for dimension in sorted(settings.dimensions)
        for share in sorted(settings.outlier_shares)
        for method in settings.methods
        for seed in seeds(settings, method)
    ]


def convergence(settings: SyntheticSettings) -> list[Trial]:
    """The error of each iterate, for the DPCP solvers on one data set."""

    def trial(solver: str) -> list[Row]:
        sample = hyperplane(settings, 0.0, settings.seed)
        options = CONVERGENCE_SOLVERS.get(solver, {"method": solver})
        return [{"solver": solver} | step for step in steps(sample, **options)]

    check_size("alp", settings.hyperplane_inliers, settings.hyperplane_outlier_share)
    return [partial(trial, solver) for solver in (*CONVERGENCE_SOLVERS, *settings.guests)]


def noisy_convergence(settings: SyntheticSettings) -> list[Trial]:
    """The same for PSGM with geometric steps, which falls as fast until it meets a floor set by the noise."""

    def trial(level: float) -> list[Row]:
        sample = hyperplane(settings, level, settings.seed)
        return [{"noise": level} | step for step in steps(sample, rule=subspace.Geometric())]

    return [partial(trial, level) for level in (0.0, *sorted(settings.noise_levels))]


def steps(sample: Sample, **solver: Any) -> list[Row]:
    rows = []
    for number, step in enumerate(solvers.fit(sample.points, trace=True, **solver).trace or [], start=1):
        row = {"iteration": number, "seconds": step.seconds, "objective": step.objective}
        rows.append(row | {"angle": largest_angle(step.normals, sample.normals)})
    return rows


def clustering(settings: SyntheticSettings) -> list[Trial]:
    """The share of inliers given to their own hyperplane, by dimension and share of outliers."""

    def trial(method: str, ambient: int, share: float, seed: int) -> list[Row]:
        count, inliers = settings.hyperplanes, settings.cluster_inliers_per_dimension * ambient
        outliers, level = outlier_count(count * inliers, share), settings.cluster_noise
        union = draw_union(ambient, count, inliers, outliers, level, seed)
        # RANSAC needs a threshold, and is told the truth: twice the inliers' deviation.
        threshold = max(ransac.THRESHOLD, 2 * level / ambient**0.5) if method == "ransac" else None
        cluster = partial(subspace.cluster, seed=seed, threshold=threshold)
        found, seconds = timed(cluster, union.points, count, method)
        case = {"method": method, "ambient": ambient, "outlier_share": share, "seed": seed}
        return [case | {"accuracy": union.accuracy(found.nearest), "seconds": seconds}]

    most = settings.hyperplanes * settings.cluster_inliers_per_dimension * max(settings.cluster_ambients)
    if most > 4 * MOST_INLIERS:
        raise SettingsError(f"clustering takes at most {4 * MOST_INLIERS:,} inliers in all, not {most:,}")
    return [
        partial(trial, method, ambient, share, seed)
        for ambient in sorted(settings.cluster_ambients)
        for share in sorted(settings.cluster_outlier_shares)
        for method in several.METHODS
        for seed in seeds(settings, method)
    ]


def tolerance(settings: SyntheticSettings) -> list[Trial]:
    """The most outliers among which PSGM, or a user's solver, recovers a hyperplane, by number of inliers."""

    def trial(method: str, inliers: int, seed: int) -> list[Row]:
        def recovers(outliers: int) -> bool:
            sample = draw(settings.ambient, settings.ambient - 1, inliers, outliers, seed=seed)
            return largest_angle(solvers.fit(sample.points, 1, method).normals, sample.normals) < RECOVERED

        most = last_success(recovers)
        found = {"outliers": most, "capped": int(most == MOST_OUTLIERS), "method": method}
        return [{"inliers": inliers, "seed": seed} | found]

    return [
        partial(trial, method, inliers, seed)
        for inliers in sorted(settings.inlier_counts)
        for method in ("psgm", *settings.guests)
        for seed in seeds(settings, method)
    ]


def noise(settings: SyntheticSettings) -> list[Trial]:
    """The error of a hyperplane's normal, by the noise on its inliers."""

    def trial(method: str, level: float, seed: int) -> list[Row]:
        sample = hyperplane(settings, level, seed)
        result = solvers.fit(sample.points, method=method)
        return [{"method": method, "noise": level, "seed": seed} | outcome(result, sample)]

    check_size("alp", settings.hyperplane_inliers, settings.hyperplane_outlier_share)
    return [
        partial(trial, method, level, seed)
        for level in sorted(settings.noise_levels)
        for method in (*NOISE_METHODS, *settings.guests)
        for seed in seeds(settings, "psgm")  # for one normal, ALP is quick enough for every trial
    ]


def seeds(settings: SyntheticSettings, method: str) -> range:
    """Every method meets the same data sets, in the same order."""
    return range(settings.seed, settings.seed + settings.trials_of(method))


def hyperplane(settings: SyntheticSettings, noise_level: float, seed: int) -> Sample:
    inliers = settings.hyperplane_inliers
    outliers = outlier_count(inliers, settings.hyperplane_outlier_share)
    return draw(settings.ambient, settings.ambient - 1, inliers, outliers, noise_level, seed)


def check_size(method: str, inliers: int, share: float) -> None:
    """Refuse now what `fit` would refuse minutes into the run."""
    count, most = inliers + outlier_count(inliers, share), subspace.METHODS[method].most_points
    if most is not None and count > most:
        raise SettingsError(f"{method} takes at most {most:,} points, and these settings give it {count:,}")


def outcome(result: subspace.Fit, sample: Sample) -> Row:
    angle = largest_angle(result.normals, sample.normals)
    return {"angle": angle, "iterations": result.iterations, "seconds": result.seconds}


def separates(result: subspace.Fit, sample: Sample) -> bool:
    """Whether some threshold on the distance parts all inliers from all outliers."""
    distance = distances(sample.points.T, result.normals)
    return bool(distance[sample.is_inlier].max() < distance[~sample.is_inlier].min(initial=np.inf))


def last_success(succeeds: Callable[[int], bool]) -> int:
    """Double the count until it fails, then bisect."""
    good, bad = 0, 1
    while succeeds(bad):
        good, bad = bad, 2 * bad
        if good == MOST_OUTLIERS:
            return good
    for _ in range(BISECTIONS):
        middle = (good + bad) // 2
        good, bad = (middle, bad) if middle == good or succeeds(middle) else (good, middle)
    return good
