"""Each experiment's rows, boiled down for the plots and the terminal."""

from collections import defaultdict
from collections.abc import Callable
from itertools import takewhile
from statistics import fmean, linear_regression, median
from typing import Any

import numpy as np

from roadplane.evaluation.names import TITLES
from roadplane.evaluation.synthetic.experiments import RECOVERED, Row
from roadplane.evaluation.table import Table

# A trial of clustering succeeds at this accuracy.
CLUSTERED = 0.95
CLUSTERING_TITLES = {
    "k-subspaces": "K-subspaces with DPCP",
    "sequential": "Sequential DPCP",
    "ransac": "Sequential RANSAC",
}


def title(solver: str) -> str:
    """The papers' name for a method, or for one such as "psgm, geometric"."""
    method, comma, rule = solver.partition(",")
    return TITLES.get(method, method) + comma + rule


def grouped(rows: list[Row], key: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def reduced(rows: list[Row], key: str, value: str, how: Callable[..., float] = median) -> dict[Any, float]:
    return {name: how([row[value] for row in group]) for name, group in grouped(rows, key).items()}


def success_rates(rows: list[Row]) -> dict[int, dict[float, float]]:
    """One method's share of successes, by dimension and then by share of outliers."""
    by_dimension = grouped(rows, "dimension")
    return {d: reduced(group, "outlier_share", "separated", fmean) for d, group in by_dimension.items()}


def power_law(rows: list[Row]) -> tuple[float, float] | None:
    """(a, p) of the least-squares M = a·Nᵖ through the trials that found a limit, if they allow one."""
    usable = [row for row in rows if row["outliers"] > 0 and not row["capped"]]
    medians = reduced(usable, "inliers", "outliers")
    if len(medians) < 2:
        return None
    line = linear_regression(np.log(list(medians)).tolist(), np.log(list(medians.values())).tolist())
    return float(np.exp(line.intercept)), line.slope


def phase(rows: list[Row]) -> Table:
    def limit(rates: dict[float, float]) -> str:
        reached = list(takewhile(lambda share: rates[share] > 0.5, rates))
        return f"{reached[-1]:.0%}" if reached else "-"

    header = ["method", *(f"d={d}" for d in grouped(rows, "dimension"))]
    table = [
        [title(method), *map(limit, success_rates(group).values())]
        for method, group in grouped(rows, "method").items()
    ]
    heading = "The share of outliers up to which most trials separate them from the inliers"
    return Table(heading, header, table)


def convergence(rows: list[Row]) -> Table:
    header, table = ["solver", "iterations", "ms", "last angle"], []
    for solver, steps in grouped(rows, "solver").items():
        first = next((step for step in steps if step["angle"] < RECOVERED), None)
        work = [str(first["iteration"]), f"{first['seconds'] * 1e3:.1f}"] if first else ["-", "-"]
        table.append([title(solver), *work, f"{steps[-1]['angle']:.0e}"])
    return Table(f"The work to come within {RECOVERED} rad of the normal", header, table)


def tolerance(rows: list[Row]) -> Table:
    table = []
    for method, group in grouped(rows, "method").items():
        medians, law = reduced(group, "inliers", "outliers"), power_law(group)
        growth = f"N^{law[1]:.2f}" if law else "-"
        table.append([title(method), *(f"{n:.0f}" for n in medians.values()), growth])
    header = ["method", *(f"N={count}" for count in grouped(rows, "inliers")), "grows as"]
    return Table("The most outliers that are tolerated", header, table)


def noise(rows: list[Row]) -> Table:
    header = ["method", *(f"σ={level:g}" for level in grouped(rows, "noise"))]
    table = [
        [title(method), *(f"{angle:.4f}" for angle in reduced(group, "noise", "angle").values())]
        for method, group in grouped(rows, "method").items()
    ]
    return Table("The median angle from the normal, in radians", header, table)


def noisy_convergence(rows: list[Row]) -> Table:
    table = []
    for level, steps in grouped(rows, "noise").items():
        floor = steps[-1]["angle"]
        there = next(step for step in steps if step["angle"] <= max(1.1 * floor, RECOVERED))
        table.append([f"{level:g}", str(there["iteration"]), f"{floor:.1e}"])
    heading = f"The iterations for PSGM to come within a tenth of its last angle, or {RECOVERED} rad"
    return Table(heading, ["σ", "iterations", "last angle"], table)


def clustering(rows: list[Row]) -> Table:
    def cell(trials: list[Row]) -> str:
        accuracies = [trial["accuracy"] for trial in trials]
        return f"{100 * fmean(accuracies):.1f} ({sum(a >= CLUSTERED for a in accuracies)}/{len(trials)})"

    table = [
        [str(ambient), CLUSTERING_TITLES[method], *map(cell, grouped(group, "outlier_share").values())]
        for ambient, in_space in grouped(rows, "ambient").items()
        for method, group in grouped(in_space, "method").items()
    ]
    header = ["D", "method", *(f"{share:.0%} outliers" for share in grouped(rows, "outlier_share"))]
    heading = f"Mean accuracy of clustering in %, and the trials that reach {CLUSTERED:.0%}"
    return Table(heading, header, table, names=2)
