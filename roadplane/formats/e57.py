"""ASTM E57, from terrestrial scanners. Needs the `formats` extra."""

from pathlib import Path

import numpy as np
import pye57

from roadplane.formats.reading import blaming_the_file, opened
from roadplane.scan import Scan, check_count

_NAMES = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


def read(path: Path) -> Scan:
    """All of the file's scans as one cloud, each moved by its pose."""
    with opened(path, "E57"), blaming_the_file(), pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        check_count(sum(header.point_count for header in headers))
        clouds, tables, pose = [], [], np.eye(4)
        for index, header in enumerate(headers):
            table = file.read_scan_raw(index, ignore_unsupported_fields=True)
            if "cartesianX" in table:
                points = np.stack([table.pop(f"cartesian{axis}") for axis in "XYZ"], axis=1)
            else:
                reach, turn, rise = (table.pop(f"spherical{n}") for n in ("Range", "Azimuth", "Elevation"))
                flat = reach * np.cos(rise)
                points = np.stack([flat * np.cos(turn), flat * np.sin(turn), reach * np.sin(rise)], axis=1)
            state = table.get("cartesianInvalidState", table.get("sphericalInvalidState", 0))
            points[(state != 0) | ~points.any(axis=1)] = np.nan
            pose = np.vstack([np.column_stack([header.rotation_matrix, header.translation]), (0, 0, 0, 1)])
            clouds.append(points @ pose[:3, :3].T + pose[:3, 3])
            tables.append(table | ({"scan": np.full(len(points), index, "u2")} if headers[1:] else {}))
        pairs = list(zip(clouds, tables, strict=True))
        fields = {
            _NAMES.get(name, name): np.concatenate([t.get(name, np.zeros(len(c), "u1")) for c, t in pairs])
            for name in dict.fromkeys(name for table in tables for name in table)
        }
        is_moved = len(headers) == 1 and (pose != np.eye(4)).any()
        return Scan(np.concatenate(clouds), fields, viewpoint=pose if is_moved else None)
