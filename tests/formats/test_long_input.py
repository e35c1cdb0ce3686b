"""Long runs of one token, in each part of each parser. Nothing is timed: quadratic work takes hours."""

import re

import pytest

from roadplane import formats
from roadplane.batch import discovery
from roadplane.errors import FileError
from roadplane.formats.annotation import NOTE
from roadplane.names import distinct

RUN = 60_000
TOKENS = ["1", " ", "(", " (", '"', "a ", "x,", "1,", "[", "_deg", "int", "#", "'", "1.", "e"]
ROWS = "1.5 2.5 3.5\n" * 3
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 3\nDATA ascii\n"
PLY = "element vertex 3\n" + "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
PLACES = {
    "a cell.txt": ROWS + "1 2 @?\n",
    "a title.txt": "@?\n" + ROWS,
    "a comment.txt": "# @?\n" + ROWS,
    "a heading.csv": "x,y,z,a@?\n1,2,3,4\n",
    "a unit.csv": "x,y,z\nm,m,@?\n1,2,3\n",
    "the last line.txt": ROWS * 9 + "1 2 3.@",
    "fields.pcd": PCD.replace("x y z", "x y z @") + ROWS,
    "a note.pcd": f"# {NOTE}@\n{PCD}{ROWS}",
    "a row.pcd": PCD + ROWS[12:] + "1 2 @?\n",
    "a note.ply": f"ply\nformat ascii 1.0\ncomment roadplane-field-v1 @\n{PLY}{ROWS}",
    "a header.ptx": "1\n1\n@\n" + ROWS * 4,
}


@pytest.mark.parametrize("place", PLACES)
def test_a_long_run_gives_the_points_or_one_short_line(tmp_path, place):
    for token in TOKENS:
        (tmp_path / place).write_text(PLACES[place].replace("@", token * (RUN // len(token))))
        try:
            assert formats.read(tmp_path / place).points[0].tolist() in ([1.5, 2.5, 3.5], [1, 2, 3])
        except FileError as error:
            assert re.fullmatch(".{1,600}", str(error)), token


def test_a_note_cannot_ask_for_gigabytes(tmp_path):
    note = 'comment roadplane-field-v1 ["z", "<U500000000", [], "z", 1, "cast"]\n'
    (tmp_path / "a.ply").write_text(f"ply\nformat ascii 1.0\n{note}{PLY}{ROWS}")
    assert formats.read(tmp_path / "a.ply").points[0].tolist() == [1.5, 2.5, 3.5]


def test_many_columns_of_one_name():
    assert distinct(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]
    assert distinct(["a"] * 200_000)[-1] == "a_200000"


def test_notes_of_long_numbers_are_passed_over(tmp_path):
    (tmp_path / "notes.txt").write_text(" ".join(["1" * 1300] * 3) + "?")
    assert discovery.why_no_scan(str(tmp_path / "notes.txt"), "notes.txt") == "text with no row of points"
