"""A LAS file's coordinate system, for the outputs that a GIS opens."""

import io
import struct
import warnings
from typing import Any

from roadplane.errors import DataError
from roadplane.formats import las

# The records' numbers. The last three are TIFF's tags too.
WKT, KEYS, DOUBLES, TEXT = 2112, 34735, 34736, 34737


def of(header: Any) -> Any:
    """The pyproj system that a header states. None if it states none, or is None itself."""
    if header is None:
        return None
    import pyproj

    stated = {
        record.record_id: bytes(record.record_data_bytes()) for record in las.projection_records(header)
    }
    text = stated.get(WKT, b"").decode(errors="replace").strip("\0 \n'\"")
    try:
        if not text and KEYS in stated:
            return _from_keys(header, stated)
        return pyproj.CRS.from_wkt(text) if text else None
    except pyproj.exceptions.CRSError as error:
        raise DataError(
            "its coordinate system cannot be understood; set it again, as `pdal translate` can"
        ) from error


def _from_keys(header: Any, stated: dict[int, bytes]) -> Any:
    """laspy knows a system only by its code. GDAL knows all of GeoTIFF's keys, if they come in an image."""
    import pyproj
    from PIL import Image, TiffImagePlugin, TiffTags

    try:
        import rasterio
    except ImportError:
        system = header.parse_crs()
        return system if system and system.is_projected else None
    tags, keys, doubles = TiffImagePlugin.ImageFileDirectory_v2(), stated[KEYS], stated.get(DOUBLES, b"")
    for tag, kind, values in [
        (KEYS, TiffTags.SHORT, struct.unpack_from(f"<{len(keys) // 2}H", keys)),
        (DOUBLES, TiffTags.DOUBLE, struct.unpack_from(f"<{len(doubles) // 8}d", doubles)),
        (TEXT, TiffTags.ASCII, stated.get(TEXT, b"").replace(b"\0", b"|").decode("ascii", "replace")),
    ]:
        if values:
            tags.tagtype[tag] = kind
            tags[tag] = values
    image = io.BytesIO()
    Image.new("L", (1, 1)).save(image, "TIFF", tiffinfo=tags)
    with warnings.catch_warnings(), rasterio.Env(GTIFF_REPORT_COMPD_CS=True):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.MemoryFile(image.getvalue()) as memory, memory.open() as opened:
            return pyproj.CRS.from_wkt(opened.crs.to_wkt()) if opened.crs else None
