"""The numbers of a pose file, however they are separated and headed."""

import math
import re
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.kitti import read_lines
from roadplane.errors import FileError

TUM = ("time", "x", "y", "z", "qx", "qy", "qz", "qw")
# What the columns are where no header says. Other widths are matrices.
UNNAMED = {3: TUM[1:4], 8: TUM}
WIDTHS = (*UNNAMED, 12, 13, 16, 17)
FORMS = (
    "KITTI's form has 12 (a 3×4 matrix) and TUM's has 8; name any other columns in a first line, "
    "such as time,x,y,z,qw,qx,qy,qz,other"
)
# Hours of poses at 200 a second.
MOST_BYTES = 250_000_000
# A spreadsheet's error, such as #REF!, is no comment.
COMMENT = re.compile(r'[ \t"]*(%|//|#(?![A-Z/0]+[!?]|N/A))')
# Of a heading's letters, without its unit. Where several columns fit, the earliest pattern's first is taken.
PLACE = "(t|p|prsr|pos|.*(position|translation))?"
TURN = "(q|qrs|quat|quaternion|ori|rot|.*(orientation|rotation))"
NAMES = {
    "time": (
        ".*stamp(secs?)?",
        "(gps|unix|utc|ros)?time(stamp)?(s|secs?|seconds|[mun]s)?|t|ts|secs?|seconds",
    ),
    "nanoseconds": ("(.*stamp)?n(ano)?secs?",),
    "x": (f"{PLACE}xm?", "east(ing)?"),
    "y": (f"{PLACE}ym?", "north(ing)?"),
    "z": (f"{PLACE}zm?", "up|h|height|elev(ation)?|alt(itude)?"),
    **{f"q{axis}": (TURN + axis,) for axis in "xyzw"},
    "roll": ("(roll|phi)(deg|rad)?",),
    "pitch": ("(pitch|theta)(deg|rad)?",),
    "yaw": ("(yaw|psi)(deg|rad)?",),
    "heading": ("(true)?(heading|azimuth)(deg|rad)?",),
}
UNIT = re.compile(r"\s*[(\[][^)\]]{0,20}[)\]]")


class Table(NamedTuple):
    lines: list[int]
    """Each row's number in the file."""
    rows: NDArray[np.float64]
    headings: dict[str, str]
    """For each column, its name among `NAMES` and the file's own. None for rows that are matrices."""

    def columns(self, *names: str) -> NDArray[np.float64] | None:
        if not {*names} <= {*self.headings}:
            return None
        return self.rows[:, [list(self.headings).index(name) for name in names]]


def lines_of(path: Path) -> list[str]:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise FileError(f"{path}: over the limit of {MOST_BYTES // 10**6} MB for a pose file")
    return read_lines(path)


def read(path: Path) -> Table:
    lines: list[int] = []
    values, width, header, named = array("d"), 0, list[str](), dict[str, int]()
    for line, text in enumerate(lines_of(path), 1):
        words = _words(text)
        if not lines and (found := _named(cells := _cells(text.lstrip("#%/ ")))):
            header, named = cells, found
            continue
        if not words or COMMENT.match(text) or (not lines and _is_title(words)):
            continue
        if named and len(words) != len(header):  # a cell is empty, or holds a space
            words = [cell.replace(",", ".") for cell in _cells(text)]
        count = len(words)
        if named and count <= max(named.values()):
            raise FileError(f"{path}: line {line} has {count} values; the header names {len(header)}")
        words = [words[index] for index in named.values()] or words
        numbers = [*map(_number, words)]
        for word, number in zip(words, numbers, strict=True):
            if not math.isfinite(number):
                raise FileError(f"{path}: line {line} has {word[:24]!r} where a number should be")
        if not named and count not in ((width,) if lines else WIDTHS):
            expected = f"line {lines[0]} has {width}" if lines else FORMS
            raise FileError(f"{path}: line {line} has {count} numbers; {expected}")
        width = len(words)
        lines.append(line)
        values.extend(numbers)
    if not lines:
        raise FileError(f"{path}: no line of numbers in UTF-8 text; {FORMS}")
    headings = {name: header[k] for name, k in named.items()} or dict.fromkeys(UNNAMED.get(width, ()), "")
    return Table(lines, np.array(values).reshape(-1, width), headings)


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


def _cells(text: str) -> list[str]:
    """As `_words`, but empty cells count, and a unit stays with its heading."""
    text = text.replace('"', "")
    if separator := next((mark for mark in ";\t," if text.count(mark) > 1), None):
        return [cell.strip() for cell in text.split(separator)]
    return re.findall(rf"\S+(?:{UNIT.pattern})?", text)


def _named(cells: list[str]) -> dict[str, int]:
    """The columns that a header names, if a position is among them."""
    letters = [re.sub(r"[^a-z\d]", "", UNIT.sub("", cell[:80].lower())) for cell in cells]
    named: dict[str, int] = {}
    for name, patterns in NAMES.items():
        fitting = (k for pattern in patterns for k, word in enumerate(letters) if re.fullmatch(pattern, word))
        if (index := next(fitting, None)) is not None:
            named[name] = index
    if len(cells) == 8 and named.keys() == {*TUM[1:]}:  # TUM's form, whatever it calls the time
        named["time"] = min({*range(8)} - {*named.values()})
    is_matrix = any(re.fullmatch(r"[a-z]\d\d", word) for word in letters) and len(named) < 6  # r11 r12 r13 tx
    return named if {*"xyz"} <= named.keys() and not is_matrix else {}
