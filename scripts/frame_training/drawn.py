"""Clouds drawn from formulas, as people make to try a program, and woods too dense to cast rays into."""

import numpy as np

from frame_training.places import Place
from roadplane.datasets.street.chance import Array, Draw, Noise


def drawn_place(seed: int) -> Place:
    draw, rng = Draw(seed, stream=20), np.random.default_rng([seed, 21])
    cover = draw.among({"bare": 3, "houses": 2.5, "trees": 2, "both": 1.5, "forest": 2.5, "boxes": 1})
    half = (
        draw.spread(0.7, 200)
        if cover in ("bare", "boxes")
        else draw.spread(12, 60 if cover == "forest" else 250)
    )
    count = int(draw.spread(35, 6000)) if cover == "bare" and draw.happens(0.3) else 6000
    x, y = rng.uniform(-half, half, (2, count)) * [[1], [draw.spread(0.25, 1) if draw.happens(0.4) else 1]]
    if draw.happens(0.15):
        x, y = np.round(np.array([x, y]) * 40 / half) * half / 40

    is_flat = draw.happens(0.6 if cover in ("bare", "boxes") else 0.2)
    grade, turn = draw.between(0, 0.8, chance=0.3 if cover == "bare" else 0.65), draw.between(0, 2 * np.pi)
    hills, width = (
        Noise(draw, half * draw.spread(0.2, 3)),
        half * draw.spread(0.004, 0.25) * draw.happens(0.8),
    )
    valley = draw.between(-0.4, 1, chance=0.4 * (cover == "forest"))

    def land(x: Array, y: Array) -> Array:
        along, across = np.cos(turn) * x + np.sin(turn) * y, np.cos(turn) * y - np.sin(turn) * x
        return np.asarray((grade * along + valley * np.abs(across) + width / 3 * hills(x, y)) * (not is_flat))

    z, ground = land(x, y), np.ones(count, bool)
    scale = min(1, half / 20) if cover == "boxes" else 1
    if cover in ("houses", "both", "boxes"):
        walls, pitch = draw.between(0, 0.5, chance=0.5), draw.between(0.2, 0.9, chance=0.3)
        size = min(half / 3, scale * draw.spread(1 if cover == "boxes" else 4, 25))
        for u, v in rng.uniform(
            -half, half, (min(150, 1 + int(draw.between(0.03, 0.45) * (half / size) ** 2)), 2)
        ):
            a, b = size * rng.uniform(0.6, 1.3, 2)
            inside = np.flatnonzero((np.abs(x - u) < a) & (np.abs(y - v) < b) & ground)
            if len(inside):
                roof = z[inside].max() + scale * draw.spread(2.5, 18) + pitch * (a - np.abs(x[inside] - u))
                on_wall = inside[rng.random(len(inside)) < walls]
                z[inside], ground[inside] = roof, False
                sides = rng.random(len(on_wall)) < 0.5
                x[on_wall[sides]] = u + a * np.sign(x[on_wall[sides]] - u)
                y[on_wall[~sides]] = v + b * np.sign(y[on_wall[~sides]] - v)
                z[on_wall] -= rng.random(len(on_wall)) * (z[on_wall] - land(x[on_wall], y[on_wall]))
    if cover in ("trees", "both", "forest"):
        tall = draw.spread(5, 28)
        crown, trunks = tall * draw.between(0.12, 0.35), draw.between(0, 0.4, chance=0.5)
        shade = draw.spread(1.5, 5) if cover == "forest" else draw.spread(0.05, 0.8)
        places = rng.uniform(-half, half, (min(500, 1 + int(shade * (half / crown) ** 2)), 2))
        gaps = np.hypot(x[:, None] - places[:, 0], y[:, None] - places[:, 1])
        tree, out = gaps.argmin(axis=1), gaps.min(axis=1) / crown
        hit = ground & (out < 1) & (rng.random(count) > draw.spread(0.01, 0.15 if cover == "forest" else 0.5))
        top = (
            tall
            * rng.uniform(0.6, 1.2, len(places))[tree]
            * (1 - draw.between(0, 0.7) * out ** draw.between(1, 3))
        )
        share = 1 - draw.between(0.3, 1) * rng.random(count) ** draw.spread(0.7, 4)
        on_trunk = hit & (rng.random(count) < trunks)
        x[on_trunk], y[on_trunk] = (places[tree[on_trunk]] + rng.normal(0, 0.1, (on_trunk.sum(), 2))).T
        share[on_trunk] = rng.uniform(0.02, 0.7, on_trunk.sum())
        z[hit] = (land(*places[tree].T) if draw.happens(0.5) else z)[hit] + (top * share)[hit]
        z[hit], ground[hit] = np.maximum(z, land(x, y) + 0.3)[hit], False
    noise = rng.normal(0, min(half / 50, draw.spread(0.001, 0.06)) * draw.happens(0.7), count)
    return Place("drawn", np.column_stack([x, y, z + noise]).astype(np.float32), ground, None, np.eye(4))
