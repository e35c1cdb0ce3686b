"""One figure for each experiment."""

import math
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from roadplane.evaluation.figures import style
from roadplane.evaluation.synthetic.experiments import RECOVERED, Row
from roadplane.evaluation.synthetic.settings import SyntheticSettings
from roadplane.evaluation.synthetic.tables import (
    CLUSTERING_TITLES,
    grouped,
    power_law,
    reduced,
    success_rates,
    title,
)

DPI = 100
PANELS_ACROSS = 4
ANGLE_LABEL = "angle from the true normal (rad)"


def phase(rows: list[Row], settings: SyntheticSettings) -> Figure:
    methods = grouped(rows, "method")
    across = min(PANELS_ACROSS, len(methods))
    down = math.ceil(len(methods) / across)
    figure = blank(max(6, 2.5 * across + 1), 2.3 * down + 0.8)
    dimensions, shares = list(grouped(rows, "dimension")), list(grouped(rows, "outlier_share"))
    for index, (method, group) in enumerate(methods.items(), start=1):
        axes = figure.add_subplot(down, across, index)
        rates = np.array([list(by_share.values()) for by_share in success_rates(group).values()])
        image = axes.imshow(rates.T, origin="lower", cmap="viridis", vmin=0, vmax=1, aspect="auto")
        trials = settings.trials_of(method)
        axes.set_title(f"{title(method)} ({trials} trial{'s' * (trials > 1)})", fontsize=10)
        axes.set_xticks(range(len(dimensions)), [f"{d / settings.ambient:.2f}" for d in dimensions])
        axes.set_yticks(range(len(shares)), [f"{share:.0%}" for share in shares])
        axes.tick_params(labelsize=8)
    figure.colorbar(image, ax=figure.axes, label="share of trials that separate", shrink=0.7, aspect=30)
    figure.suptitle(f"Separating inliers from outliers: D={settings.ambient}, N={settings.inliers}")
    figure.supxlabel("relative dimension d/D", fontsize=11)
    figure.supylabel("outliers M/(N+M)", fontsize=11)
    return figure


def convergence(rows: list[Row], settings: SyntheticSettings) -> Figure:
    figure = blank(9, 3.8)
    by_iteration, by_time = figure.subplots(1, 2, sharey=True)
    for index, (solver, steps) in enumerate(grouped(rows, "solver").items()):
        look = style(index) | {"markevery": 1 if len(steps) < 20 else 0.1}
        by_iteration.loglog(*angles_by("iteration", steps), label=title(solver), **look)
        by_time.loglog(*angles_by("seconds", steps), **look)
    by_iteration.set(xlabel="iteration", ylabel=ANGLE_LABEL)
    by_iteration.legend()
    by_time.set(xlabel="seconds")
    figure.suptitle(f"Convergence: {hyperplane_title(settings)}")
    return figure


def tolerance(rows: list[Row], settings: SyntheticSettings) -> Figure:
    figure = blank(6, 4)
    axes = figure.add_subplot()
    counts, guests = np.array(list(grouped(rows, "inliers"))), grouped(rows, "method")
    rows = guests.pop("psgm")
    found = [max(row["outliers"], 1) for row in rows]  # a logarithmic axis has no 0
    axes.loglog([row["inliers"] for row in rows], found, "o", alpha=0.5, label="a trial")
    if law := power_law(rows):
        scale, power = law
        axes.loglog(counts, scale * counts**power, label=f"fit: M ∝ N^{power:.2f}")
        for order, dashes in ((2, "--"), (1, ":")):
            guide = scale * counts[0] ** power * (counts / counts[0]) ** order
            axes.loglog(counts, guide, dashes, color="grey", label=f"slope {order}")
    for index, (method, group) in enumerate(guests.items()):
        medians = np.maximum(list(reduced(group, "inliers", "outliers").values()), 1)
        axes.loglog(counts, medians, label=title(method), **style(index))
    axes.set_xticks(counts, map(str, counts))
    axes.set_xticks([], minor=True)
    axes.set(xlabel="inliers N", ylabel=f"most outliers M for an error under {RECOVERED} rad")
    axes.set_title(f"Outliers that PSGM tolerates: D={settings.ambient}, d={settings.ambient - 1}")
    axes.legend()
    return figure


def noise(rows: list[Row], settings: SyntheticSettings) -> Figure:
    figure = blank(6, 4)
    axes = figure.add_subplot()
    for index, (method, group) in enumerate(grouped(rows, "method").items()):
        medians = reduced(group, "noise", "angle")
        axes.loglog(list(medians), list(medians.values()), label=title(method), **style(index))
    axes.set(xlabel="noise σ", ylabel=f"median {ANGLE_LABEL}", title=f"Noise: {hyperplane_title(settings)}")
    axes.legend()
    return figure


def noisy_convergence(rows: list[Row], settings: SyntheticSettings) -> Figure:
    figure = blank(7, 4)
    axes = figure.add_subplot()
    for index, (level, steps) in enumerate(grouped(rows, "noise").items()):
        axes.semilogy(*angles_by("iteration", steps), label=f"σ={level:g}", markevery=0.15, **style(index))
    axes.set(xlabel="iteration", ylabel=ANGLE_LABEL)
    axes.set_title(f"DPCP-PSGM with noise: {hyperplane_title(settings)}")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def clustering(rows: list[Row], settings: SyntheticSettings) -> Figure:
    spaces = grouped(rows, "ambient")
    figure = blank(max(7, 3 * len(spaces)), 3.6)
    panels = figure.subplots(1, len(spaces), sharey=True, squeeze=False)[0]
    for axes, (ambient, in_space) in zip(panels, spaces.items(), strict=True):
        for index, (method, group) in enumerate(grouped(in_space, "method").items()):
            percents = 100 * np.array([*reduced(group, "outlier_share", "accuracy", fmean).items()])
            axes.plot(*percents.T, label=CLUSTERING_TITLES[method], **style(index))
        sizes = f"D={ambient}, {settings.cluster_inliers_per_dimension * ambient} points each"
        axes.set(xlabel="outliers, %", ylim=(0, 104), title=sizes)
    panels[0].set_ylabel("mean accuracy, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"Clustering {settings.hyperplanes} hyperplanes, σ={settings.cluster_noise:g}")
    return figure


def angles_by(key: str, steps: list[Row]) -> tuple[list[float], list[float]]:
    """None is 0, which a logarithmic axis lacks."""
    return [step[key] for step in steps], [max(step["angle"], np.finfo(float).eps) for step in steps]


def blank(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def hyperplane_title(settings: SyntheticSettings) -> str:
    sizes = f"D={settings.ambient}, d={settings.ambient - 1}, N={settings.hyperplane_inliers}"
    return f"{sizes}, {settings.hyperplane_outlier_share:.0%} outliers"
