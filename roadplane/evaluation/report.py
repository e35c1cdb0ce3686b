"""A run's tables."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise

import numpy as np

from roadplane.datasets.classes import GROUND, GROUPS, ROAD
from roadplane.evaluation import objects, obstacles, published
from roadplane.evaluation.columns import COLUMNS, PERCENT, percent
from roadplane.evaluation.measuring import OVERLAPS, RANGES, SURVEY_SCORES
from roadplane.evaluation.names import title
from roadplane.evaluation.scores import Counts
from roadplane.evaluation.summary import Summary, Totals
from roadplane.evaluation.table import HIGHER, Table

SEEDS = "± is a frame's standard deviation over seeds."
ALL_AS_ROAD = "A method that does not split the ground has all of it taken as road."
BY_HEIGHT = "By height ranks points by their height above the local ground."
ONE_F1 = "The paper gives one F1 a method, and does not name the frame."
PARTIAL = "†"
# A kind of thing is taken as found at a range where this share is, of at least this many.
RELIABLY, FEWEST_THINGS = 0.9, 10


def tables(summary: Summary) -> list[Table]:
    found = [auc_by_frame(summary), f1_by_frame(summary), best_f1_by_frame(summary)] if summary.listed else []
    found += [ground(summary), planes(summary), by_sequence(summary)]
    if summary.has_road:
        found += [road(summary), by_class(summary), three_classes(summary)]
        found += [by_range(summary, "ground"), by_range(summary, "road")]
    found.append(road_users(summary))
    found += [low_obstacles(summary), obstacles_by_range(summary), smallest_found(summary)]
    return [table for table in found if table.rows]


def survey_tables(summary: Summary) -> list[Table]:
    note = "Type I is the ground called non-ground, and type II the rest called ground."
    overall = means(summary, "Means over files, %", (*SURVEY_SCORES, "f1", "seconds"), note)
    found = [by_file(summary), overall]
    return [table for table in found if table.rows]


def name(summary: Summary, method: str) -> str:
    """Marked where some frames have no score, since the rest may be the easy ones."""
    return title(method) + (PARTIAL if summary.methods[method].frames < summary.frames else "")


def compared(
    summary: Summary,
    heading: str,
    header: list[str],
    rows: list[list[str]],
    better: Sequence[int] = (),
    notes: Iterable[str] = (),
    names: int = 1,
) -> Table:
    """A table of methods, with the notes that its marks need."""
    shown = {row[names - 1] for row in rows}
    partial = {
        name(summary, method): f"{PARTIAL} {title(method)} has scores for {totals.frames} of "
        f"{summary.frames} frames."
        for method, totals in summary.methods.items()
        if totals.frames < summary.frames and name(summary, method) in shown
    }
    spread = any("±" in cell for row in rows for cell in row[names:])
    note = " ".join(filter(None, (*notes, *partial.values(), SEEDS if spread else "")))
    asides = {one for one in shown if one.endswith((", published", ", by height")) or one == "Outliers"}
    return Table(heading, header, rows, note, better, names, asides | partial.keys())


def auc_by_frame(summary: Summary) -> Table:
    """Under each method's row, the paper's where it has one."""
    frames, rows = list(summary.listed), []
    for method in summary.methods:
        rows += frame_rows(summary, method, "auc", name(summary, method))
        rows += frame_rows(summary, method, "height_auc", f"{title(method)}, by height")
        rows += published_rows(title(method), published.AUC.get(method, {}), frames, "{:.3f}")
    if rows:
        outliers = ["Outliers", *(f"{frame.outliers:.0%}" for frame in summary.listed.values())]
        rows = [outliers, *published_rows("Outliers", published.OUTLIERS, frames, "{:.0%}"), *rows]
    note = BY_HEIGHT if "dpcp" in summary.methods else ""
    return frame_table(summary, "ROC AUC of the plane's residual", rows, note)


def f1_by_frame(summary: Summary) -> Table:
    rows = [row for m in summary.methods for row in frame_rows(summary, m, "f1", name(summary, m))]
    return frame_table(summary, "Ground F1 of each method's own labels, %", rows)


def best_f1_by_frame(summary: Summary) -> Table:
    in_paper, rows = any(frame in published.FRAMES for frame in summary.listed), []
    for method in summary.methods:
        theirs = [COLUMNS["best_f1"].cell(published.F1.get(method, math.nan))] if in_paper else []
        rows += [row + theirs for row in frame_rows(summary, method, "best_f1", name(summary, method))]
    heading = "Best F1 over thresholds on the residual (uses the labels), %"
    table = frame_table(summary, heading, rows, ONE_F1 if in_paper else "")
    if in_paper:
        table.header.append("published")
    return table


def frame_table(summary: Summary, heading: str, rows: list[list[str]], note: str = "") -> Table:
    return compared(summary, heading, ["Frame", *summary.listed], rows, [HIGHER] * summary.frames, [note])


def frame_rows(summary: Summary, method: str, score: str, first: str) -> list[list[str]]:
    """One row, or none where the method never has that score."""
    frames = [
        frame.measures[method].scores if method in frame.measures else {} for frame in summary.listed.values()
    ]
    cells = [COLUMNS[score].cell(*(f.get(key, math.nan) for key in (score, f"{score}_sd"))) for f in frames]
    return [[first, *cells]] if score in summary.methods[method].sums else []


def published_rows(first: str, values: dict[str, float], frames: list[str], style: str) -> list[list[str]]:
    cells = [style.format(values[frame]) if frame in values else "-" for frame in frames]
    return [[f"{first}, published", *cells]] if values.keys() & set(frames) else []


def means(summary: Summary, heading: str, scores: Sequence[str], note: str = "") -> Table:
    """Without the methods and scores that would have only dashes."""
    scores = [s for s in scores if any(not math.isnan(t.mean(s)) for t in summary.methods.values())]
    rows = [
        [name(summary, method), *(COLUMNS[s].cell(totals.mean(s), totals.mean(f"{s}_sd")) for s in scores)]
        for method, totals in summary.methods.items()
    ]
    rows = [row for row in rows if set(row[1:]) - {"-"}]
    refusals = [
        f"{title(method)} refused {totals.refusals} of {totals.frames}, each scored 0 "
        f"({totals.first_refusal})."
        for method, totals in summary.methods.items()
        if totals.refusals
    ]
    header = ["Method", *(COLUMNS[score].heading for score in scores)]
    return compared(summary, heading, header, rows, [COLUMNS[s].better for s in scores], [note, *refusals])


def ground(summary: Summary) -> Table:
    by_class = ("strict_f1", "lost_road_users") if summary.has_road else ()
    return means(summary, "Ground: means over frames, %", (*OVERLAPS, *by_class))


def road(summary: Summary) -> Table:
    scores = (*(f"road_{score}" for score in OVERLAPS), "road_auc")
    return means(summary, "Road: means over frames, %", scores, ALL_AS_ROAD)


def planes(summary: Summary) -> Table:
    scores = ("auc", "best_f1", "plane_gap", "angle_error", "height_error")
    return means(summary, "The plane: means over frames", scores)


def by_sequence(summary: Summary) -> Table:
    """As Patchwork++'s authors report it: each sequence's means over its frames, and the mean of those."""
    scores = (*OVERLAPS, "road_f1") if summary.has_road else OVERLAPS
    header = ["Sequence", "Method", "Frames", *(COLUMNS[score].heading for score in scores)]
    rows, better = sequence_rows(summary, scores), [0, *(COLUMNS[score].better for score in scores)]
    return compared(summary, "By sequence, %", header, rows, better, [about_the_mean(summary)], names=2)


def by_file(summary: Summary) -> Table:
    """A survey's file is a sequence of one frame."""
    rows = [[file, method, *cells] for file, method, _, *cells in sequence_rows(summary, SURVEY_SCORES)]
    header = ["File", "Method", *(COLUMNS[score].heading for score in SURVEY_SCORES)]
    better = [COLUMNS[score].better for score in SURVEY_SCORES]
    return compared(summary, "By file, %", header, rows, better, names=2)


def sequence_rows(summary: Summary, scores: Sequence[str]) -> list[list[str]]:
    """The sequence, the method, its frames and its scores; and then their means. None for one sequence."""
    if len(summary.sequences) < 2:
        return []
    rows = []
    for sequence, methods in summary.sequences.items():
        for method, totals in methods.items():
            cells = (COLUMNS[score].cell(totals.mean(score)) for score in scores)
            rows.append([sequence, name(summary, method), str(totals.frames), *cells])
    for method in summary.methods:
        frames = sum(summary.sequences[one].get(method, Totals()).frames for one in summary.averaged)
        cells = (COLUMNS[score].cell(summary.over_sequences(method, score)) for score in scores)
        rows.append(["Mean", name(summary, method), str(frames), *cells])
    return rows


def about_the_mean(summary: Summary) -> str:
    left_out = ", ".join(sorted(summary.sequences.keys() - summary.averaged))
    return f"The mean is over sequences, without {left_out}." if left_out else "The mean is over sequences."


def having(summary: Summary, array: str) -> dict[str, np.ndarray]:
    """By each method's name in the tables."""
    return {name(summary, m): t.sums[array] for m, t in summary.methods.items() if array in t.sums}


def by_class(summary: Summary) -> Table:
    counts = having(summary, "classes")
    present = sum((classes[:, 0] for classes in counts.values()), np.zeros(len(GROUPS))) > 0
    rows = [
        [method, *(percent(called, points) for points, called, _ in classes[present])]
        for method, classes in counts.items()
    ]
    header = ["Method", *compress(GROUPS, present)]
    return compared(summary, "Points of each class called ground, %", header, rows)


def three_classes(summary: Summary) -> Table:
    """The default detector's confusion matrix. Parking may be either kind of ground, so it is left out."""
    groups = list(GROUPS.values())
    kinds = {
        "road": [group == ROAD for group in groups],
        "other ground": [name in ("pavement", "terrain", "other ground") for name in GROUPS],
        "non-ground": [group[0] not in GROUND for group in groups],
    }
    rows = []
    if "classes" in (sums := summary.methods.get("dpcp", Totals()).sums):
        for kind, members in kinds.items():
            points, as_ground, as_road = sums["classes"][members].sum(axis=0)
            called = (as_road, as_ground - as_road, points - as_ground)
            rows.append([kind, *(percent(part, points) for part in called)])
    header = ["True class", *(f"called {kind}" for kind in kinds)]
    return Table(f"{title('dpcp')}'s three classes, % of each true class", header, rows)


def by_range(summary: Summary, task: str) -> Table:
    """`task` is ground or road."""
    counts = having(summary, f"{task}_ranges")
    present = sum((bands[:, :2].sum(axis=1) for bands in counts.values()), np.zeros(len(RANGES))) > 0
    rows = [
        [method, *(PERCENT.cell(Counts(*band[:3]).f1) for band in bands[present])]
        for method, bands in counts.items()
    ]
    bands = [*(f"{near}-{far} m" for near, far in pairwise(RANGES)), f"over {RANGES[-1]} m"]
    heading = f"{task.capitalize()} F1 by range, over all frames' points, %"
    return compared(summary, heading, ["Method", *compress(bands, present)], rows, [HIGHER] * present.sum())


def road_users(summary: Summary) -> Table:
    return means(summary, "Objects: over all frames' road users, %", objects.SCORES)


def tallies(summary: Summary) -> dict[str, obstacles.Tally]:
    return {name(summary, m): tally for m, totals in summary.methods.items() if (tally := totals.obstacles)}


def low_obstacles(summary: Summary) -> Table:
    lost = COLUMNS["road_lost"]
    rows = [
        [method, *(PERCENT.cell(tally.found(kind)) for kind in obstacles.KINDS), lost.cell(tally.road_lost)]
        for method, tally in tallies(summary).items()
    ]
    header = ["Method", *(kind.title for kind in obstacles.KINDS.values()), lost.heading]
    better = [*[HIGHER] * len(obstacles.KINDS), lost.better]
    return compared(summary, "Low obstacles found, %", header, rows, better)


def obstacles_by_range(summary: Summary) -> Table:
    rows, found = [], tallies(summary)
    for index, (kind, shape) in enumerate(obstacles.KINDS.items()):
        rows += [
            [shape.title, method, *(PERCENT.cell(tally.found(kind, at)) for at in obstacles.RANGES)]
            for method, tally in found.items()
        ]
        for tally in list(found.values())[:1]:
            rows.append([shape.title, "Things that count", *(f"{n:.0f}" for n in tally.things[index, :, 1])])
    header = ["Thing", "Method", *(f"{at} m" for at in obstacles.RANGES)]
    better = [HIGHER] * len(obstacles.RANGES)
    return Table("Low obstacles found by range, %", header, rows, "", better, 2, {"Things that count"})


def smallest_found(summary: Summary) -> Table:
    def smallest(tally: obstacles.Tally, at: int) -> str:
        least = "-"
        by_kind = zip(obstacles.KINDS.values(), tally.things[:, obstacles.RANGES.index(at)], strict=True)
        for kind, (found, things) in sorted(by_kind, key=lambda pair: -pair[0].height):
            if kind.height < 0 or things < FEWEST_THINGS:
                break
            if found < RELIABLY * things:
                return "none" if least == "-" else least
            least = f"{100 * kind.height:.0f}"
        return least

    rows = [[m, *(smallest(tally, at) for at in obstacles.RANGES)] for m, tally in tallies(summary).items()]
    note = (
        f"The lowest of which {RELIABLY:.0%} are found, as of every taller one. Only things that "
        f"{obstacles.ENOUGH_POINTS} rays meet are counted, and further out many lie between two rings. "
        f"A dash marks fewer than {FEWEST_THINGS} to judge by."
    )
    header = ["Method", *(f"{at} m" for at in obstacles.RANGES)]
    return Table("The smallest object found at each range: its height in cm", header, rows, note)
