"""The numbers of a pose file, however they are separated and headed."""

import math
import re
from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.kitti import read_lines
from roadplane.errors import FileError

WIDTHS = (8, 12, 13, 16, 17)
FORMS = "KITTI's form has 12 (a 3×4 matrix) and TUM's has 8 (time x y z qx qy qz qw)"
# Hours of poses at 200 a second.
MOST_BYTES = 250_000_000
# A spreadsheet's error, such as #REF!, is no comment.
COMMENT = re.compile(r'[ \t"]*(%|//|#(?![A-Z/0]+[!?]|N/A))')
TUM_NAMES = [re.compile(f"(t|p|pos|position)?{axis}") for axis in "xyz"]
TUM_NAMES += [re.compile(f"(q|quat|orientation){axis}") for axis in "xyzw"]


def read(path: Path) -> tuple[list[int], NDArray[np.float64]]:
    """Each pose's line number, and its row of the table."""
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise FileError(f"{path}: over the limit of {MOST_BYTES // 10**6} MB for a pose file")
    lines: list[int] = []
    values, width, order = array("d"), 0, None
    for line, text in enumerate(read_lines(path), 1):
        words = _words(text)
        if not words or COMMENT.match(text) or (not lines and _is_title(words)):
            if not lines:
                order = _tum_order(words) or order
            continue
        numbers = [*map(_number, words)]
        for word, number in zip(words, numbers, strict=True):
            if not math.isfinite(number):
                raise FileError(f"{path}: line {line} has {word[:24]!r} where a number should be")
        if len(words) not in ((width,) if lines else WIDTHS):
            expected = f"line {lines[0]} has {width}" if lines else FORMS
            raise FileError(f"{path}: line {line} has {len(words)} numbers; {expected}")
        width = len(words)
        lines.append(line)
        values.extend(numbers)
    if not lines:
        raise FileError(f"{path}: no line of numbers in UTF-8 text; {FORMS}")
    table = np.array(values).reshape(-1, width)
    return lines, table[:, order] if order and width == 8 else table


def _is_title(words: list[str]) -> bool:
    """A first pose that is damaged is no title: passing over it would give each scan the next one's pose."""
    numbers = sum(
        math.isfinite(_number(word)) or word.lower().lstrip("-") in ("nan", "inf") for word in words
    )
    return 2 * numbers <= len(words)


def _words(text: str) -> list[str]:
    """Where something else separates the numbers, a comma between digits is a decimal point."""
    text = text.replace('"', " ").strip(",; \t")
    if re.search(r";|\d[ \t]+[-+\d]", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return text.replace(",", " ").replace(";", " ").split()


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def _tum_order(words: list[str]) -> list[int] | None:
    """The columns in TUM's order, if a header names them: some programs put the quaternion's w first."""
    names = [re.sub("[^a-z]", "", word.lower()) for word in words if word[0] not in "(["]
    names = [name for name in names if name]
    order = [index for pattern in TUM_NAMES for index, name in enumerate(names) if pattern.fullmatch(name)]
    if len(names) != 8 or len(order) != 7:
        return None
    time = [index for index in range(8) if index not in order]
    return time + order
