"""What a file's coordinates mean: the units that a LAS header states, and the system that a GIS needs."""

import io
import struct
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyproj
from pyproj.crs import Datum  # type: ignore[attr-defined]
from pyproj.exceptions import CRSError

from roadplane.config import METRES_PER_UNIT
from roadplane.errors import DataError
from roadplane.formats.columns import DEGREES, require_lengths

# The records' numbers. The last three are TIFF's tags too.
WKT, KEYS, DOUBLES, TEXT = 2112, 34735, 34736, 34737
_MODEL, _LINEAR_UNIT, _VERTICAL_SYSTEM, _VERTICAL_DATUM, _VERTICAL_UNIT = 1024, 3076, 4096, 4098, 4099
_PROJECTED, _GEOGRAPHIC, _EARTH_CENTRED = 1, 2, 3  # models
_EQUATOR_TO_POLE = 6378137 / 6356752.3  # the ratio of the radii
_FEW = 100  # points, whose box says nothing
_SAME = 1e-4  # the US survey foot is two millionths longer than the other


def records(header: Any) -> dict[int, Any]:
    """Those that state the system, by number. Where a file has both WKT and keys, its WKT bit decides."""
    found = {r.record_id: r for r in (*header.vlrs, *(header.evlrs or ())) if r.user_id == "LASF_Projection"}
    if WKT in found and _text(found[WKT]) and (header.global_encoding.wkt or not _keys(found)):
        return {WKT: found[WKT]}
    return {number: found[number] for number in (KEYS, DOUBLES, TEXT) if number in found}


def units(header: Any) -> tuple[str | None, float]:
    """The unit of x and y that the header states, and the factor that brings z into it."""
    keys, system = _understood(header)
    may_be_degrees = np.abs([header.mins[:2], header.maxs[:2]]).max() <= 360
    # A projection without a code of its own parses as the degrees that it is made from.
    is_angle = bool(system and system.is_geographic)
    if (is_angle or keys.get(_MODEL) == _GEOGRAPHIC) and may_be_degrees and keys.get(_MODEL) != _PROJECTED:
        raise DataError(DEGREES)
    axes = [axis for part in (system, _vertical(keys)) if part for axis in part.axis_info][2 * is_angle :]
    metres = {axis.direction in ("up", "down"): axis.unit_conversion_factor for axis in reversed(axes)}
    across = _length(keys, _LINEAR_UNIT) or metres.get(False)
    upward = _length(keys, _VERTICAL_UNIT) or metres.get(True)
    if not across:
        if header.point_count > _FEW:
            require_lengths(np.array([header.mins, header.maxs]))
        # Where only the heights have a unit, it is the best that is known of the rest.
        if not (across := upward):
            return None, 1.0
    unit = next((name for name, metres in METRES_PER_UNIT.items() if abs(across / metres - 1) < _SAME), None)
    if unit is None:
        raise DataError(f"its unit is {across:g} m, which roadplane does not take; project it to metres")
    factor = (upward or across) / across
    return unit, 1.0 if abs(factor - 1) < _SAME else factor


def up(header: Any) -> tuple[float, float, float] | None:
    """Which way is up in the system that the header states. In an Earth-centred one, that is at its box."""
    keys, system = _understood(header)
    if keys.get(_MODEL) == _EARTH_CENTRED or (system and system.is_geocentric):
        normal = (header.mins + header.maxs) * (1, 1, _EQUATOR_TO_POLE**2)
        x, y, z = (normal / (np.linalg.norm(normal) or np.nan)).tolist()
        return (x, y, z) if normal.any() else None
    has_depths = system and any(axis.direction == "down" for axis in system.axis_info)
    return (0.0, 0.0, -1.0 if has_depths else 1.0) if system or keys.get(_MODEL) == _PROJECTED else None


def of(header: Any) -> Any:
    """The pyproj system that a header states, in the units that `units` reads. None if it states none."""
    if header is None or not (stated := records(header)):
        return None
    try:
        keys = _keys(stated)
        if not (system := _from_keys(stated) if keys else _parsed(stated)):
            return None
        across, *rest = system.sub_crs_list or [_projected_in(system, _length(keys, _LINEAR_UNIT))]
        if not (upward := rest[0] if rest else _vertical(keys)) or len(across.axis_info) > 2:
            return across
        upward = _heights(upward, _length(keys, _VERTICAL_UNIT))
        # Through WKT, since pyproj's own CompoundCRS loses the code of a unit.
        name = f"{across.name} + {upward.name}".replace('"', "")
        return pyproj.CRS(f'COMPOUNDCRS["{name}",{across.to_wkt()},{upward.to_wkt()}]')
    except CRSError as error:
        raise DataError(
            "its coordinate system cannot be understood; set it again, as `pdal translate` can"
        ) from error


def length_unit(metres: float) -> Any:
    """EPSG's unit of that length, or None."""
    return next((unit for unit in _lengths() if abs(unit.conv_factor / metres - 1) < 1e-7), None)


@cache
def _lengths() -> list[Any]:
    return list(pyproj.get_units_map("EPSG", "linear").values())


def _length(keys: dict[int, int], key: int) -> float | None:
    units = _lengths() if key in keys else ()  # which opens PROJ's database
    return next((unit.conv_factor for unit in units if int(unit.code) == keys[key]), None)


def _text(record: Any) -> str:
    return bytes(record.record_data_bytes()).decode(errors="replace").strip("\0 \n'\"")


def _keys(stated: dict[int, Any]) -> dict[int, int]:
    return {key.id: key.value_offset for key in getattr(stated.get(KEYS), "geo_keys", ()) if key.id}


def _understood(header: Any) -> tuple[dict[int, int], Any]:
    """The header's keys, and its system if that parses."""
    stated = records(header)
    try:
        return _keys(stated), _parsed(stated)
    except CRSError:
        return _keys(stated), None


def _parsed(stated: dict[int, Any]) -> Any:
    """From WKT, or from the keys' code for the horizontal system."""
    if WKT in stated:
        return pyproj.CRS.from_wkt(_text(stated[WKT]))
    return stated[KEYS].parse_crs() if _keys(stated) else None


def _vertical(keys: dict[int, int]) -> Any:
    """GeoTIFF 1.0 has a datum's code where 1.1 has a system's. The unit's key overrules the result's."""
    datum = {"type": "VerticalReferenceFrame", "name": "unknown"}
    for code in filter(None, (keys.get(_VERTICAL_SYSTEM), keys.get(_VERTICAL_DATUM))):
        with suppress(CRSError):
            if (system := pyproj.CRS.from_epsg(code)).is_vertical and not system.is_compound:
                return system
        with suppress(CRSError):
            if (known := Datum.from_epsg(code).to_json_dict())["type"] == datum["type"]:
                datum = known
    return _length(keys, _VERTICAL_UNIT) and pyproj.crs.VerticalCRS(datum["name"], datum)


def _heights(system: Any, metres: float | None = None) -> Any:
    """A vertical system in that unit, with EPSG's codes: without them a GeoTIFF's heights read as metres."""
    system = system.source_crs if system.is_bound else system
    axis = system.axis_info[0]
    if not (system.is_vertical and (unit := length_unit(metres or axis.unit_conversion_factor))):
        return system
    if "id" in system.to_json_dict() and unit == length_unit(axis.unit_conversion_factor):
        return system
    datum, code = (system.datum or system).name.replace("_", " ").replace('"', ""), ""
    for entry in pyproj.database.query_crs_info("EPSG", pyproj.enums.PJType.VERTICAL_CRS):
        if (known := pyproj.CRS.from_epsg(entry.code)).datum and known.datum.name == datum:
            own = known.axis_info[0]
            if (own.direction, length_unit(own.unit_conversion_factor)) == (axis.direction, unit):
                return known
            code = f',AUTHORITY["EPSG","{known.datum.to_json_dict()["id"]["code"]}"]'
    return pyproj.CRS(
        f'VERT_CS["{datum} ({unit.name})",VERT_DATUM["{datum}",2005{code}],'
        f'UNIT["{unit.name}",{unit.conv_factor},AUTHORITY["EPSG","{unit.code}"]],'
        f'AXIS["Height",{axis.direction.upper()}]]'
    )


def _projected_in(system: Any, metres: float | None) -> Any:
    """The unit's key overrules the unit of a system's code, which then no longer names it."""
    described = system.to_json_dict()
    if not (metres and system.is_projected and (code := described.pop("id", None))):
        return system
    own = pyproj.CRS(code["code"]).axis_info[0].unit_conversion_factor
    if (unit := length_unit(metres)) == length_unit(own):
        return system
    for axis in described["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": unit.name, "conversion_factor": metres}
    return pyproj.CRS.from_json_dict(described | {"name": f"{system.name} ({unit.name})"})


def _from_keys(stated: dict[int, Any]) -> Any:
    """The horizontal system. laspy knows one only by its code; GDAL knows every key that is in an image."""
    from PIL import Image, TiffImagePlugin, TiffTags

    try:
        import rasterio
    except ImportError:
        system = _parsed(stated)
        return system if system and system.is_projected else None
    keys, doubles, text = (
        bytes(stated[number].record_data_bytes()) if number in stated else b""
        for number in (KEYS, DOUBLES, TEXT)
    )
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, kind, values in [
        (KEYS, TiffTags.SHORT, struct.unpack_from(f"<{len(keys) // 2}H", keys)),
        (DOUBLES, TiffTags.DOUBLE, struct.unpack_from(f"<{len(doubles) // 8}d", doubles)),
        (TEXT, TiffTags.ASCII, text.replace(b"\0", b"|").decode("ascii", "replace")),
    ]:
        if values:
            tags.tagtype[tag] = kind
            tags[tag] = values
    image = io.BytesIO()
    Image.new("L", (1, 1)).save(image, "TIFF", tiffinfo=tags)
    with warnings.catch_warnings(), rasterio.Env(GTIFF_REPORT_COMPD_CS=False):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.MemoryFile(image.getvalue()) as memory, memory.open() as opened:
            return pyproj.CRS.from_wkt(opened.crs.to_wkt()) if opened.crs else None
