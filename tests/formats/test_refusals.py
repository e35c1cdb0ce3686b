import os
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from roadplane import formats
from roadplane.errors import FileError
from roadplane.scan import MAX_POINTS, Scan

WITH_HEADERS = [".ply", ".pcd", ".npy", ".las", ".laz"]
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS {}\nDATA {}\n"
PLY = "ply\nformat {1} 1.0\nelement vertex {0}\n" + "".join(f"property float {a}\n" for a in "xyz")


@pytest.fixture
def small(scan):
    return scan.subset(slice(None, None, 40))


@pytest.mark.parametrize("name", ["sequence", "scan.pdc", "drive.pcap"])
def test_a_mistyped_name_is_called_missing(tmp_path, refused, name):
    refused(tmp_path / name, "No such file")


@pytest.mark.parametrize("suffix", formats.SUFFIXES)
def test_missing_empty_and_folder(tmp_path, refused, suffix):
    refused(tmp_path / f"missing{suffix}", "No such file")
    (tmp_path / f"empty{suffix}").touch()
    refused(tmp_path / f"empty{suffix}", "empty")
    (tmp_path / f"folder{suffix}").mkdir()
    refused(tmp_path / f"folder{suffix}", "folder")


def test_names_that_are_not_a_scans(tmp_path, refused):
    for name in ("a.docx", "a.PCAP"):
        (tmp_path / name).touch()
    refused(tmp_path / "a.docx", "not a known point cloud format")
    refused(tmp_path / "a.mcap", "bag")
    refused(tmp_path / "a.PCAP", "raw packets")
    refused(tmp_path, "folder")
    assert formats.stem(Path("a.b.PCD.bin")) == "a.b"


if hasattr(os, "mkfifo"):

    def test_a_pipe_is_not_waited_for(tmp_path, refused):
        os.mkfifo(tmp_path / "a.bin")
        refused(tmp_path / "a.bin", "not a regular file")


@pytest.mark.parametrize("real", [*WITH_HEADERS, ".pcd.bin", ".csv"])
def test_a_file_under_any_other_formats_name(tmp_path, small, refused, real):
    formats.write(tmp_path / f"a{real}", small)
    for named in {".ply", ".pcd", ".npy", ".las", ".bin", ".csv"} - {
        real,
        {".laz": ".las"}.get(real, real[-4:]),
    }:
        (tmp_path / f"b{named}").write_bytes((tmp_path / f"a{real}").read_bytes())
        refused(tmp_path / f"b{named}", "not ")


@pytest.mark.parametrize("suffix", WITH_HEADERS)
def test_a_file_cut_anywhere(tmp_path, small, refused, suffix):
    path = tmp_path / f"a{suffix}"
    formats.write(path, small)
    whole = path.read_bytes()
    ends = {*range(1, len(whole) - 40, 23), *range(len(whole) - 40, len(whole))}
    for end in ends:
        path.write_bytes(whole[:end])
        refused(path, "")


@pytest.mark.parametrize("suffix", [*WITH_HEADERS, ".pcd.bin", ".csv"])
def test_damage_gives_a_scan_or_a_refusal_and_no_large_allocation(tmp_path, small, suffix):
    path, rng = tmp_path / f"a{suffix}", np.random.default_rng(0)
    formats.write(path, small.subset(slice(20)))
    whole, outcomes = np.fromfile(path, np.uint8), set()
    for _ in range(80):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=2)] = rng.choice([0, 1, 10, 32, 49, 57, 128, 255], 2)
        damaged[: len(whole) - rng.choice([0, 0, 0, 5])].tofile(path)
        tracemalloc.start()
        try:
            outcomes.add(formats.read(path).points.shape[1])
        except FileError as error:
            outcomes.add(len(str(error).splitlines()))
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 30e6
    assert outcomes == {1, 3}


@pytest.mark.parametrize("count", [101, 40_000_000, 10**15])
def test_headers_that_claim_too_much(tmp_path, small, refused, count):
    rows, records = b"1 2 3\n" * 100, np.ones((100, 3), "f4").tobytes()
    files = {
        "a.pcd": PCD.format(count, "ascii").encode() + rows,
        "b.pcd": PCD.format(count, "binary").encode() + records,
        "c.pcd": PCD.format(count, "binary_compressed").encode()
        + struct.pack("<IIH", 2, 12 * count % 2**32, 0),
        "a.ply": (PLY.format(count, "ascii") + "end_header\n").encode() + rows,
        "b.ply": (PLY.format(count, "binary_big_endian") + "end_header\n").encode() + records,
        "a.txt": b"%d\n" % count + rows,
    }
    for name in ("a.las", "a.laz"):
        formats.write(tmp_path / name, small)
        files[name] = bytearray((tmp_path / name).read_bytes())
        struct.pack_into("<Q", files[name], 247, count)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (count, 3)}
        )
    files["a.npy"] = (tmp_path / "a.npy").read_bytes() + records
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        tracemalloc.start()
        try:
            refused(tmp_path / name, "")
            assert tracemalloc.get_traced_memory()[1] < 30e6, name
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    ("count", "claimed"), [(120_000, 99_999), (120_000, 119_999), (120_000, 10), (100_000, 100_000), (90, 91)]
)
def test_a_laz_header_whose_count_is_wrong(tmp_path, refused, count, claimed):
    path = tmp_path / "a.laz"
    formats.write(path, Scan(np.random.default_rng(0).uniform(1, 9, (count, 3))))
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, 247, claimed)
    path.write_bytes(content)
    if claimed != count:
        refused(path, "more data" if claimed < count else "cut short")
    else:
        assert len(formats.read(path).points) == count


def test_headers_that_claim_too_little(tmp_path, small, refused):
    rows, records = b"1 2 3\n" * 100, np.ones((100, 3), "f4").tobytes()
    files = {
        "a.pcd": PCD.format(50, "ascii").encode() + rows,
        "b.pcd": PCD.format(50, "binary").encode() + records,
        "a.ply": (PLY.format(50, "ascii") + "end_header\n").encode() + rows,
        "b.ply": (PLY.format(50, "binary_big_endian") + "end_header\n").encode() + records,
    }
    formats.write(tmp_path / "a.las", small)
    files["a.las"] = bytearray((tmp_path / "a.las").read_bytes())
    struct.pack_into("<Q", files["a.las"], 247, 50)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        refused(tmp_path / name, "than the 50 points")


def test_more_points_than_the_limit(tmp_path, refused):
    count = MAX_POINTS + 1
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "f4", (count, 3))
    (tmp_path / "a.pcd").write_text(PCD.format(count, "binary"))
    (tmp_path / "a.ply").write_text(PLY.format(count, "binary_little_endian") + "end_header\n")
    for name in ("a.npy", "a.pcd", "a.ply"):
        os.truncate(tmp_path / name, 12 * count + 200)
        refused(tmp_path / name, "limit of 50,000,000")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(100), "shape"),
        (np.zeros((64, 1024)), "shape"),
        (np.zeros((9, 3), "U2"), "real numbers"),
        (np.array([{"x": 1}]), "pickled"),
        (np.zeros(3, [("a", "f4")]), "no x, y and z"),
        (np.zeros((48, 64, 3), "u1"), "image"),
    ],
)
def test_npy_files_of_something_else(tmp_path, refused, array, cause):
    np.save(tmp_path / "a.npy", array)
    refused(tmp_path / "a.npy", cause)


def test_reading_a_raw_scan_and_writing_a_ply_loads_no_other_format(tmp_path, sweep):
    sweep.tofile(tmp_path / "a.bin")
    code = (
        "import sys; from roadplane import formats; "
        "formats.write(sys.argv[2], formats.read(sys.argv[1])); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path / "a.bin", tmp_path / "a.ply"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "roadplane.formats.ply" in loaded
    assert not loaded & {"laspy", "lzf", "mcap", "rosbags", "roadplane.formats.text", "roadplane.formats.pcd"}
