"""NumPy's compressed .npz. Not through zipfile, whose zlib packs a grid more slowly than it is made."""

import struct
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from roadplane.files import atomic_write

_DEFLATED_IN_1980 = struct.pack("<5H", 20, 0, 8, 0, 33)  # a zip entry's version, flags, method, time and date


def write(path: Path, arrays: Mapping[str, Any]) -> None:
    """They come to less than 4 GB."""
    directory = b""
    with atomic_write(path) as file:
        for key, values in arrays.items():
            name, array, stream = f"{key}.npy".encode(), np.asarray(values, order="C"), BytesIO()
            np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(array))
            header, packer = stream.getvalue(), isal_zlib.compressobj(1, wbits=-15)
            packed = packer.compress(header) + packer.compress(array.data) + packer.flush()
            sums = (
                isal_zlib.crc32(array.data, isal_zlib.crc32(header)),
                len(packed),
                len(header) + array.nbytes,
            )
            entry = _DEFLATED_IN_1980 + struct.pack("<3I2H", *sums, len(name), 0)
            directory += b"PK\1\2\x14\0" + entry + struct.pack("<10xI", file.tell()) + name
            file.write(b"PK\3\4" + entry + name + packed)
        end = struct.pack("<4x2H2I2x", len(arrays), len(arrays), len(directory), file.tell())
        file.write(directory + b"PK\5\6" + end)
