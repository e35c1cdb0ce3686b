"""ROS 1 bags, ROS 2 bags and MCAP files, as numbered frames. Needs the `ros` extra, and no ROS."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from roadplane.errors import DataError, FileError
from roadplane.files import atomic_write
from roadplane.formats import BAG_SUFFIXES, PACKETS, suffix
from roadplane.formats.bag.storage import Mcap, Ros1, Sqlite, Topics
from roadplane.formats.escaping import printable
from roadplane.formats.reading import blaming_the_file, opened
from roadplane.scan import Scan

_KINDS = {".bag": ("ROS bag", Ros1), ".mcap": ("MCAP", Mcap), ".db3": ("SQLite", Sqlite)}
_CLOUDS = r"/PointCloud2$|^livox.*/CustomMsg$"
# A driver may publish these beside the above, which are then taken unless a topic is named.
_OTHER_CLOUDS = r"^(sensor_msgs|foxglove(_msgs)?)[./](msg/)?PointCloud$"
_POSES = r"/(Odometry|Pose(WithCovariance)?Stamped|TransformStamped|TFMessage|tfMessage)$"
_PACKETS = r"(?i)packet|(velodyne|pandar|rslidar|robosense)\w*scan$"
_recent = threading.local()


class Bag:
    """An open bag. A topic's frames are numbered from 0, in the order of their timestamps.

    It holds the topic's index, one open file and one unpacked chunk, however long the bag is.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self._open: tuple[Path, Any] | None = None
        self._frames: dict[str, list[tuple[int, Path, Any]]] = {}
        self._types: Topics = {}
        with _naming(self.path):
            self._files = _split_files(self.path) if self.path.is_dir() else [self.path]
        for file in self._files:
            with _naming(file):
                self._types |= self._storage(file).topics

    def topics(self) -> list[str]:
        """Those that have point clouds."""
        return self._topics_of(f"{_CLOUDS}|{_OTHER_CLOUDS}")

    def _topics_of(self, kinds: str) -> list[str]:
        return sorted(name for name, topic in self._types.items() if re.search(kinds, topic.kind))

    def choose_topic(self, topic: str | None = None) -> str:
        """The bag's spelling of `topic`, whose leading slash is optional, or else its only cloud topic."""
        topics = self.topics()
        if not topics:
            held = [f"{name} ({kind})" for name, (kind, *_) in sorted(self._types.items())]
            packets = [item for item in held if re.search(_PACKETS, item[:-1])]
            what = f"{packets[0]}: {PACKETS}" if packets else ", ".join(held[:12]) or "no message"
            raise FileError(f"{self.path}: has no PointCloud2 messages; it holds {printable(what)}")
        if topic in topics:
            return topic
        matches = [name for name in topics if topic is None or name.lstrip("/") == topic.lstrip("/")]
        if topic is None:
            matches = self._topics_of(_CLOUDS) or matches
        if len(matches) == 1:
            return matches[0]
        fault = "has several point cloud topics" if topic is None else f"has no point clouds on {topic!r}"
        raise FileError(f"{self.path}: {fault}; give --topic one of {', '.join(topics)}")

    def timestamps(self, topic: str) -> list[int]:
        """When each frame was recorded, in nanoseconds since 1970. Only the index is read."""
        return [time for time, _, _ in self._index(topic)]

    def headers(self, topic: str) -> list[tuple[int | None, str]]:
        """Each frame's stamp in nanoseconds, or None for a damaged one, and its frame_id. All are read."""
        headers: list[tuple[int | None, str]] = [(None, "")] * len(self._index(topic))
        for position in range(len(headers)):
            with suppress(FileError):
                scan = self.read(topic, position)
                headers[position] = scan.stamp, scan.frame_id or ""
        return headers

    def pose_topics(self) -> list[str]:
        return self._topics_of(_POSES)

    def messages(self, topic: str) -> Iterator[Any]:
        """Those of one of `pose_topics`, as rclpy would give them."""
        from roadplane.formats.bag.message import deserialized

        for _, file, place in self._index(topic):
            with _naming(f"{file}: {topic}"):
                message = deserialized(self._storage(file).message(place), self._types[topic])
            yield message

    def read(self, topic: str, position: int) -> Scan:
        frames = self._index(topic)
        if not 0 <= position < len(frames):
            raise FileError(f"{self.path}: has no frame {position} among the {len(frames):,} of {topic}")
        _, file, place = frames[position]
        with _naming(f"{file}: frame {position} of {topic}"):
            from roadplane.formats.bag.message import decode

            return decode(self._storage(file).message(place), self._types[self.choose_topic(topic)])

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _index(self, topic: str) -> list[tuple[int, Path, Any]]:
        if topic not in self._frames:
            name, frames = topic if topic in self.pose_topics() else self.choose_topic(topic), []
            for file in self._files:
                with _naming(file):
                    frames += [(time, file, place) for time, place in self._storage(file).index(name)]
            self._frames[topic] = sorted(frames, key=lambda frame: frame[0])
        return self._frames[topic]

    def _storage(self, file: Path) -> Any:
        if self._open is None or self._open[0] != file:
            self.close()
            plain = _unpacked(file) if suffix(file).endswith(".zstd") else file
            kind, storage = _KINDS[suffix(plain)]
            with opened(plain, kind):
                pass
            self._open = (file, storage(plain))
        return self._open[1]


def read(path: Path, topic: str, position: int) -> Scan:
    """Read one frame. Each thread keeps its last bag open, so that a run of frames reads the index once."""
    with _naming(path):
        states = [file.stat() for file in files_of(Path(path))]
    # A forked worker must not share its parent's file position, nor anyone read a changed file's old index.
    key = (os.getpid(), path, [(state.st_ino, state.st_size, state.st_mtime_ns) for state in states])
    if getattr(_recent, "key", None) != key:
        _recent.bag, _recent.key = Bag(path), key
    bag: Bag = _recent.bag
    return bag.read(topic, position)


def files_of(path: Path) -> list[Path]:
    """Those that hold a bag's messages, SQLite's write-ahead logs among them."""
    files = sorted(f for f in path.iterdir() if suffix(f) in BAG_SUFFIXES) if path.is_dir() else [path]
    return files + [log for file in files if (log := Path(f"{file}-wal")).exists()]


def _split_files(folder: Path) -> list[Path]:
    """The files of a ROS 2 bag, as its metadata lists them, so that a missing one is noticed."""
    from ruamel.yaml import YAML

    listed = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
    files = [folder / Path(name).name.removesuffix(".zstd") for name in listed["relative_file_paths"]]
    return [
        file if file.exists() or not (packed := Path(f"{file}.zstd")).exists() else packed for file in files
    ]


def _unpacked(file: Path) -> Path:
    """A copy that can be searched. This process's workers share it, and it goes when this process ends."""
    from multiprocessing.util import get_temp_dir

    import zstandard

    with opened(file, "Zstandard") as packed:
        state = os.fstat(packed.fileno())
        key = f"{state.st_dev}-{state.st_ino}-{state.st_size}-{state.st_ctime_ns}"
        plain = Path(get_temp_dir(), key, file.stem)
        if not plain.exists():
            with atomic_write(plain) as target:
                zstandard.ZstdDecompressor().copy_stream(packed, target)
    return plain


@contextmanager
def _naming(subject: Path | str) -> Iterator[None]:
    try:
        with blaming_the_file():
            yield
    except ImportError as error:
        raise FileError(f"{subject}: bags need the ros extra: pip install 'roadplane[ros]'") from error
    except DataError as error:
        raise FileError(f"{subject}: {error}") from error
