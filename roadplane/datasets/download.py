"""Downloading a KITTI raw drive's scans and calibration."""

import re
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

import requests
from tqdm import tqdm

from roadplane.datasets.kitti import RAW_CALIBRATION, read_timestamps
from roadplane.errors import FileError

KITTI_PAGE = "https://www.cvlibs.net/datasets/kitti/raw_data.php"
# Seconds of silence after which a server is given up.
TIMEOUT = 60
CHUNK_BYTES = 1 << 16
# Seconds to wait before each new try. A try that gets further starts the list again.
PAUSES = (1, 4, 15)
# Bytes. A scan is about 2 MB and KITTI's longest drive under 20 GB; more is not KITTI's archive.
MAX_FILE_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 20 << 30


def fetch_drive(drive: str, folder: Path, base_url: str) -> Path:
    """Put a drive such as 2011_09_26_drive_0005 and its day's calibration under `folder`; return its path.

    Only what is missing is added. Nothing takes its final name until its archive is whole and checked.
    """
    day = drive.partition("_drive")[0]
    base_url = base_url.rstrip("/")
    if not all((folder / day / name).is_file() for name in RAW_CALIBRATION):
        fetch_archive(f"{base_url}/{day}_calib.zip", folder, day, r"calib_\w+\.txt")
    home = f"{day}/{drive}_sync/velodyne_points"
    if not is_whole(folder / home / "data"):
        fetch_archive(f"{base_url}/{drive}/{drive}_sync.zip", folder, home, r"data/\d+\.bin|timestamps\.txt")
    return (folder / home).parent


def is_whole(scans: Path) -> bool:
    """Whether a drive has every scan that its timestamps list."""
    frames = read_timestamps(scans)
    return bool(frames) and all((scans / f"{frame:010}.bin").is_file() for frame in frames)


def fetch_archive(url: str, folder: Path, home: str, wanted: str) -> None:
    """Unpack into `folder` the archive's files under `home` whose remaining path matches `wanted`."""
    archive = folder / f".{url.rpartition('/')[2]}.download"  # kept after a failure, for the next run
    try:
        folder.mkdir(parents=True, exist_ok=True)
        download(url, archive)
        try:
            with tempfile.TemporaryDirectory(".partial", ".fetch-", folder) as scratch:
                unpack(archive, Path(scratch), re.compile(f"{re.escape(home)}/({wanted})", re.ASCII))
                move_new(Path(scratch, home), folder / home)
        finally:
            archive.unlink()
    except requests.HTTPError as error:
        advice = f"download it by hand, after logging in at {KITTI_PAGE}, and unpack it into {folder}"
        raise FileError(f"{url}: the server refused ({status(error)}); {advice}") from error
    except requests.RequestException as error:
        raise FileError(f"{url}: the download failed ({type(error).__name__}); rerun to resume") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FileError(f"{url}: not KITTI's archive, or damaged: {error}") from error
    except OSError as error:
        raise FileError(f"{folder}: cannot write: {error.strerror}") from error


def download(url: str, path: Path) -> None:
    """Fetch what `path` lacks, trying again after a broken connection or a server's error."""
    failures = furthest = 0
    while True:
        try:
            return download_rest(url, path)
        except requests.RequestException as error:
            size = path.stat().st_size if path.exists() else 0
            if size > furthest:
                failures, furthest = 0, size
            failures += 1
            if 400 <= status(error) < 500 or failures > len(PAUSES):
                raise
            time.sleep(PAUSES[failures - 1])


def status(error: requests.RequestException) -> int:
    return 0 if error.response is None else error.response.status_code


def download_rest(url: str, path: Path) -> None:
    have = path.stat().st_size if path.exists() else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if response.status_code == 416:  # nothing lies beyond what is here
            return
        response.raise_for_status()
        have = have if response.status_code == 206 else 0
        size = have + int(response.headers.get("Content-Length", 0))
        bar = tqdm(desc=url.rpartition("/")[2], initial=have, total=size or None, unit="B", unit_scale=True)
        with bar, path.open("ab" if have else "wb") as file:
            for chunk in response.iter_content(CHUNK_BYTES):
                bar.update(file.write(chunk))


def unpack(archive: Path, folder: Path, wanted: re.Pattern[str]) -> None:
    """Extract only names that match in full, so that none can lead out of `folder`. zipfile checks CRCs."""
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if wanted.fullmatch(member.filename)]
        sizes = [member.file_size for member in members]
        if not members:
            raise zipfile.BadZipFile("it holds none of the expected files")
        if max(sizes) > MAX_FILE_BYTES or sum(sizes) > MAX_UNPACKED_BYTES:
            raise zipfile.BadZipFile("its files are far larger than KITTI's")
        opened.extractall(folder, members)


def move_new(source: Path, target: Path) -> None:
    """Move a folder into place in one step or, where it exists, only the files that it lacks."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
    elif source.is_dir():
        for path in sorted(source.iterdir()):
            move_new(path, target / path.name)
