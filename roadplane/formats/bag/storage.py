"""The three kinds of bag file. Each lists its topics and their messages, and fetches one by its place."""

import sqlite3
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from roadplane.errors import DataError


class Topic(NamedTuple):
    kind: str
    encoding: str
    definition: bytes = b""


Topics = dict[str, Topic]
"""Those that have a message, by name."""
Index = list[tuple[int, Any]]
"""Each message's recording time in nanoseconds, and its place."""


class Ros1:
    def __init__(self, path: Path) -> None:
        from rosbags.rosbag1 import Reader

        self.reader = Reader(path)
        self.reader.open()
        self.close, self.lines = self.reader.close, self.reader.indexes
        self.topics: Topics = {
            c.topic: Topic(c.msgtype, "ros1") for c in self.reader.connections if c.msgcount
        }

    def index(self, topic: str) -> Index:
        connections = [connection for connection in self.reader.connections if connection.topic == topic]
        return [(line.time, (c, line)) for c in connections for line in self.lines[c.id]]

    def message(self, place: Any) -> bytes:
        # The reader seeks only by walking its index from the start, so it is given an index of one line.
        connection, line = place
        self.reader.indexes = {connection.id: [line]}
        return next(self.reader.messages([connection]))[2]


class Sqlite:
    """Not rosbags' reader, which passes over the write-ahead log that an interrupted recording leaves."""

    def __init__(self, path: Path) -> None:
        path = path.resolve()
        has_log = Path(f"{path}-wal").exists()
        # Opened as immutable, it gets no file beside it.
        address = f"{path.as_uri()}?mode=ro&immutable={int(not has_log)}"
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self.ask, self.close = database.execute, database.close
        query = "SELECT page_size * page_count FROM pragma_page_size, pragma_page_count"
        (size,) = self.ask(query).fetchone()
        if size > path.stat().st_size and not has_log:
            raise DataError("cut short: its last page is not whole")  # SQLite would fill it with zeros
        query = """SELECT name, type, serialization_format FROM topics
                   WHERE id IN (SELECT topic_id FROM messages)"""
        self.topics: Topics = {name: Topic(kind, encoding) for name, kind, encoding in self.ask(query)}

    def index(self, topic: str) -> Index:
        query = """SELECT timestamp, id FROM messages
                   WHERE topic_id IN (SELECT id FROM topics WHERE name = ?) ORDER BY id"""
        return self.ask(query, [topic]).fetchall()

    def message(self, place: Any) -> bytes:
        return bytes(self.ask("SELECT data FROM messages WHERE id = ?", [place]).fetchone()[0])


class Mcap:
    """A place is a chunk, a topic, and the message's turn there. A file without an index is one chunk."""

    def __init__(self, path: Path) -> None:
        from mcap.reader import SeekingReader

        self.file = path.open("rb")
        self.close, self.cursor = self.file.close, (None, 0, iter(list[Any]()))
        self.reader = SeekingReader(self.file, validate_crcs=True)
        self.file.seek(-8, 2)
        if self.file.read() != b"\x89MCAP0\r\n":
            raise DataError("cut short or not an MCAP file; `mcap recover` mends an interrupted recording")
        self.summary = cast(Any, self.reader.get_summary())
        self.chunks = self.summary.chunk_indexes if self.summary and self.summary.schemas else []
        if self.chunks and self.summary.channels and all(c.message_index_offsets for c in self.chunks):
            numbers = {number for chunk in self.chunks for number in chunk.message_index_offsets}
            used = [self.summary.channels[number] for number in numbers]
            pairs: Any = ((self.summary.schemas.get(channel.schema_id), channel) for channel in used)
        else:
            self.chunks, pairs = [], (item[:2] for item in self.messages(None, None))
        self.topics: Topics = {
            c.topic: Topic(s.name if s else "", c.message_encoding, s.data if s else b"") for s, c in pairs
        }

    def index(self, topic: str) -> Index:
        from mcap.data_stream import ReadDataStream
        from mcap.records import MessageIndex

        if not self.chunks:
            return [(m.log_time, (None, topic, n)) for n, (_, _, m) in enumerate(self.messages(None, topic))]
        index: Index = []
        for chunk in self.chunks:
            lines = []
            for channel, offset in chunk.message_index_offsets.items():
                if self.summary.channels[channel].topic == topic:
                    self.file.seek(offset + 9)  # past the record's kind and length
                    lines += MessageIndex.read(ReadDataStream(self.file)).records
            lines.sort(key=lambda line: line[1])
            index += [(time, (chunk, topic, turn)) for turn, (time, _) in enumerate(lines)]
        return index

    def message(self, place: Any) -> bytes:
        """Goes on from the last message where it can, so that frames in order unpack a chunk once."""
        (where, passed, rest), self.cursor = self.cursor, (None, 0, iter(()))
        if where != place[:2] or place[2] < passed:
            passed, rest = 0, self.messages(*place[:2])
        data = next(islice(rest, place[2] - passed, None))[2].data
        self.cursor = (place[:2], place[2] + 1, rest)
        return bytes(data)

    def messages(self, chunk: Any, topic: str | None) -> Iterator[Any]:
        from mcap.reader import NonSeekingReader

        self.file.seek(0)
        self.cursor = (None, 0, iter(()))
        if chunk:  # the reader would search every chunk's entry for each message
            self.summary.chunk_indexes = [chunk]
        reader = self.reader if chunk else NonSeekingReader(self.file, validate_crcs=True)
        return reader.iter_messages(topic and [topic], log_time_order=False)
