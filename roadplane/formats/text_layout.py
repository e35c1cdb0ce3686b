"""Working out, from its first lines, how a text file lays out its table of points."""

import csv
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from roadplane.errors import DataError
from roadplane.formats.columns import HINT, MAX_COLUMNS, column_names, default_names
from roadplane.formats.escaping import unguarded
from roadplane.names import distinct
from roadplane.scan import AXES, INTENSITY_NAMES, standard_names

# Repeats in these patterns are bounded or unambiguous, so that a long cell takes no more than linear time.
_COMMENTS = ("#", "//", "%")
SPACE = " "  # as a separator, any run of blanks
_SWAP_MARKS = str.maketrans(",.", ".,")
_SEPARATORS = (";", "\t", "|", ",", SPACE)
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-nan(ind)"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z]+(/0)?[!?])")
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
# Digits in groups of three. One comma and no decimals is left out, since that comma could be a decimal mark.
_GROUPED = re.compile(r"(?![-+]?\d+,\d+$)[-+]?[1-9]\d{0,2}([,'’\s])\d{3}(\1\d{3})*(\.\d*)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNITS = {"m": "m|met(er|re)s?", "cm": "cm|centimet(er|re)s?", "mm": "mm|millimet(er|re)s?"}
_UNITS |= {"ft": r"(us|int\w{0,10})?[ _.-]?(survey)?[ _-]?(s?ft|feet|foot)[ _(]?(us)?\)?"}
_UNITS |= {
    "": r"°|deg\w{0,4}|rad\w{0,4}|km|kilomet\w{0,3}|dm|in|inch(es)?|yd|yards?|px|pixels?"
}  # those not taken
_UNIT = re.compile(rf"\s{{0,9}}[(\[](.{{0,40}})[)\]]$|[_/ ]({'|'.join(_UNITS.values())})$")
# CloudCompare and survey programs write these with spaces, even where spaces part the columns.
_PHRASES = (
    r"gps time|time stamp|return number|number of returns|scan (angle( rank)?|direction( flag)?)|user data"
    r"|point (source )?id|edge of flight line|scalar field( #\d+)?|original cloud index|coord\. [xyz]"
)
_HEADING = re.compile(rf'(?i)"[^"]*"|(?:(?:{_PHRASES})(?!\S)|\S+)(?: +[(\[][^)\]]{{0,40}}[)\]])?')
_HEADING_WORD = re.compile(r"(?i)\b([xyz]\d?|time(stamp)?|lat\w*|lon\w*|alt\w*|north|east|range|intensity)\b")
# Beside plain x, y and z: exports from Ouster's SDK, ROS, ParaView, VeloView and surveying programs.
_AXIS_NAMES = {
    axis: re.compile(
        rf"((points?|pos|position|coord)[._ ]?)?{axis}(1|[._ -]?coord(inate)?)?"
        rf"|points(_m_xyz)?[:_]{index}|{survey}"
    )
    for index, (axis, survey) in enumerate(zip(AXES, ("easting", "northing", "elevation"), strict=True))
}

Line = tuple[int, str]
"""A line's number, from 1, and its text."""


class Dialect(NamedTuple):
    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        if self.separator == SPACE:
            line = " ".join(line.split())
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        try:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return [line]
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> str | None:
        """The cell as Python spells a number, "nan" if it is missing, and None if it is a word."""
        if self.decimal == "." and _NUMBER.fullmatch(cell):
            return cell
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if cell.lower() in _MISSING or _SPREADSHEET_ERROR.fullmatch(cell):
            return "nan"
        if self.decimal == ",":
            cell = cell.translate(_SWAP_MARKS)
        if (grouped := _GROUPED.fullmatch(cell)) and (grouped[1], self.separator) != (" ", ","):
            cell = cell.replace(grouped[1], "")
        return cell if _NUMBER.fullmatch(cell) else None


class Layout(NamedTuple):
    dialect: Dialect
    first_line: int
    width: int
    """Cells in a row, up to the last that is used."""
    names: dict[int, str]
    """Of the columns in use, by position, with x, y, z and intensity spelled so."""
    words: frozenset[int]
    """The columns that hold text."""
    header: tuple[str, ...]
    """The file's own heading for each column in use, if it has any."""
    claimed: int | None
    """The number of points, where a line above them gives it."""
    units: tuple[str, ...]
    """Of x, y and z, where the headings state them."""
    is_guessed: bool
    """Whether the first column is taken for x only because it is first."""


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENTS) and not _SPREADSHEET_ERROR.match(line.lstrip())


def find_layout(head: list[Line], columns: np.dtype[Any] | None, is_pts: bool) -> Layout:
    """`head` is the file's first lines that are not blank."""
    content = [line for line in head if not is_comment(line[1])]
    dialect = _dialect([text for _, text in content])
    rows = {number: dialect.split(text) for number, text in content}
    rows = {number: cells for number, cells in rows.items() if any(cells)}
    table = _point_rows(rows, dialect)
    width = Counter(map(_width, table.values())).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise DataError(f"not a point cloud, or transposed: its rows have {width:,} columns")
    first = next(number for number, cells in table.items() if _numbers(cells, dialect) >= 3)
    above = [line for line in head if line[0] < first and (line[0] in rows or is_comment(line[1]))]
    while above and _is_mostly_numbers(above[-1][1], dialect):  # a damaged or incomplete row is no title
        first = above.pop()[0]
    top, *below = [cells for number, cells in rows.items() if number >= first]
    is_numbered = _is_numbering(top, below, width, dialect)
    if is_numbered:
        first += 1

    header = [] if is_numbered else _header(above, dialect, width, is_named=columns is not None)
    if header:
        width = max(width, _width(header))
        header += [""] * (width - len(header))
    else:
        width = max(map(_width, table.values()))
    sample = [cells + [""] * (width - len(cells)) for number, cells in rows.items() if number >= first]
    used = [i for i in range(width) if (header and header[i]) or any(cells[i] for cells in sample)]
    if header and columns is None:
        names = _standard_names([header[i] or f"column{i + 1}" for i in used])
    elif columns is None:
        names = _guessed_names(len(used), is_numbered and used[0] == 0 and not top[0], is_pts)
    else:
        names = column_names(columns, len(used))
    named = dict(zip(used, names, strict=True))

    last_above = dialect.split(above[-1][1]) if above else [""]
    claimed = _claimed(last_above, may_be_year=not (is_pts or header))
    if header:
        own = tuple(header[i] for i in used)
        axes = [used[names.index(standard_names(names)[axis])] for axis in AXES]
        units = _units([header[i] for i in axes], [last_above[i : i + 1] for i in axes])
        if len({*units[:2]}) > 1 or "" in units:
            if columns is None:
                raise DataError(
                    f"roadplane does not take the units of {[header[i] for i in axes]}; use metres"
                )
            units = ()
    else:
        own, units = tuple(names) if is_numbered else (), ()
    words, is_guessed = _word_columns(named, sample, dialect), not header and columns is None
    return Layout(dialect, first, width, named, words, own, claimed, units, is_guessed)


def _point_rows(rows: dict[int, list[str]], dialect: Dialect) -> dict[int, list[str]]:
    """Those that have as many numbers as most, or one fewer."""
    counts = {number: _numbers(cells, dialect) for number, cells in rows.items()}
    typical = Counter(count for count in counts.values() if count >= 3).most_common(1)[0][0]
    return {number: cells for number, cells in rows.items() if counts[number] >= typical - 1}


def _is_numbering(top: list[str], below: list[list[str]], width: int, dialect: Dialect) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and leaves the heading of its index empty."""
    headings = [str(number) for number in range(width if top[0] else width - 1)]
    has_decimals = any(dialect.decimal in cell for cells in below for cell in cells)
    return has_decimals and [cell for cell in top if cell] == headings


def _guessed_names(count: int, has_index: bool, is_pts: bool) -> list[str]:
    names = ["row", *default_names(count - 1)] if has_index else default_names(count)
    if is_pts and count in (6, 7):
        names[-3:] = "red", "green", "blue"
    return names


def _word_columns(names: dict[int, str], sample: list[list[str]], dialect: Dialect) -> frozenset[int]:
    """Never a coordinate, nor an intensity that has numbers: there a stray word is a fault to report."""
    words = set()
    for index, name in names.items():
        cells = [row[index] for row in sample]
        is_numeric = name.lower() in AXES or (name == "intensity" and _numbers(cells, dialect))
        if not is_numeric and any(dialect.number(cell) is None for cell in cells):
            words.add(index)
    return frozenset(words)


def _claimed(cells: list[str], may_be_year: bool) -> int | None:
    """The number of points, if it stands alone on this line."""
    if _width(cells) != 1 or not re.fullmatch("[0-9]{1,18}", cells[0]):
        return None
    return None if may_be_year and 1950 <= int(cells[0]) < 2100 else int(cells[0])


def _units(headings: list[str], beneath: list[list[str]]) -> tuple[str, ...]:
    """From the axes' headings, or a row of units beneath those. An axis without one has the others'."""
    found = []
    for heading, cell in zip(headings, beneath, strict=True):
        match = _UNIT.search(heading.lower())
        word = (match[0] if match else "".join(cell).lower()).strip("()[]_/ ")
        found.append([unit for unit, spelled in _UNITS.items() if re.fullmatch(spelled, word)])
    stated = [unit for units in found for unit in units]
    return tuple((units or stated)[0] for units in found) if stated else ()


def _dialect(lines: list[str]) -> Dialect:
    """The separator and decimal mark that put the most digits of the last of these lines into numbers."""
    dialects = [Dialect(s, decimal) for s in _SEPARATORS for decimal in ".,"]
    last = lines[-40:]

    def score(dialect: Dialect) -> tuple[int, bool]:
        rows = [cells for cells in map(dialect.split, last) if _numbers(cells, dialect) >= 3]
        digits = sum(
            map(str.isdigit, "".join(cell for cells in rows for cell in cells if dialect.number(cell)))
        )
        return digits + len(rows), len({len(cells) for cells in rows}) == 1

    best = max(dialects, key=score)
    if not score(best)[0]:
        raise DataError("not a point cloud: its rows do not have three numbers each")
    if best.decimal == ",":
        cells = [cell for line in lines for cell in best.split(line) if "," in cell and best.number(cell)]
        has_small_integer = re.search(r"(?<![\d,])\d{1,3}(?![\d,])", "\n".join(last))
        if len(cells) > 10 and all(map(_THOUSANDS.fullmatch, cells)) and has_small_integer:
            raise DataError(f"the comma in {cells[0]!r} may mark decimals or thousands; save it with a point")
    return best


def _numbers(cells: list[str], dialect: Dialect) -> int:
    return sum(1 for cell in cells if cell and dialect.number(cell))


def _width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _is_mostly_numbers(line: str, dialect: Dialect) -> bool:
    cells = dialect.split(line)
    return not is_comment(line) and _width(cells) > 1 and 2 * _numbers(cells, dialect) > sum(map(bool, cells))


def _header(above: list[Line], dialect: Dialect, width: int, *, is_named: bool) -> list[str]:
    """The headings in the nearest line above the points that has x, y and z; none under mere titles."""
    fault, nearest = "", max((number for number, text in above if re.search(r"[^\W\d]", text)), default=0)
    for number, text in reversed(above):
        bare = re.sub(r"^\s*(#|//|%)+ *(\w+: +|(columns|fields) +)?", "", text, flags=re.IGNORECASE)
        sounds_so = len(_HEADING_WORD.findall(bare)) > 1
        is_prose = dialect.separator == SPACE and re.search(r"\s(of|by|in|at|on|for|from|with|the)\s", bare)
        for splitter in (dialect, *(Dialect(separator, ".") for separator in _SEPARATORS)):
            is_spaced = splitter.separator == SPACE
            cells = [c[0].strip('"') for c in _HEADING.finditer(bare)] if is_spaced else splitter.split(bare)
            names = _standard_names(cells)
            if {*AXES} <= {*names}:
                last = max(n for n, name in enumerate(names) if re.fullmatch("(?i)[xyzrgb]|intensity", name))
                if is_spaced and last == width - 2:  # one name is left, so any spaces are within it
                    cells[last + 1 :] = [" ".join(cells[last + 1 :])]
                if _width(cells) == width or (splitter is dialect and not is_spaced):
                    return cells
                fault = f"line {number} has {len(cells)} headings for {width} columns"
            elif splitter is dialect and (sounds_so or (_width(cells) == width and not is_prose)):
                unknown = f"line {number} has no x, y and z among its headings {bare.strip()[:60]!r}"
                fault = unknown if number == nearest else fault
    if fault and not is_named:
        raise DataError(f"{fault}; {HINT}")
    return []


def _standard_names(headings: list[str]) -> list[str]:
    names = distinct([unguarded(heading) for heading in headings])
    plain = [_UNIT.sub("", name.lower()) for name in names]
    for axis, pattern in _AXIS_NAMES.items():
        matches = [index for index, name in enumerate(plain) if pattern.fullmatch(name)]
        if matches and axis not in names:
            names[min(matches, key=lambda index: plain[index] != axis)] = axis
    reflectance = [plain.index(name) for name in INTENSITY_NAMES if name in plain]
    if reflectance and "intensity" not in names:
        names[reflectance[0]] = "intensity"
    return names
