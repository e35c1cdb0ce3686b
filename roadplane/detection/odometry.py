"""Poses for a drive that has none, from KISS-ICP (Vizzo et al., 2023)."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT, Settings
from roadplane.errors import SettingsError
from roadplane.scan import as_scan

# Metres: the range that is matched, in a room and in a street. A voxel is a hundredth of it, as in KISS-ICP.
REACHES = (15.0, 100.0)
# Nearer than this share of the reach are the vehicle's own returns, which would hold it still.
NEAREST = 0.03
FEWEST_POINTS = 100


def require() -> None:
    if find_spec("kiss_icp") is None:
        raise SettingsError("estimating poses needs the odometry extra: pip install 'roadplane[odometry]'")


class Odometry:
    """For the scans of one drive, in their order. The world is the first scan's frame."""

    def __init__(self, settings: Settings | None = None) -> None:
        require()
        self._settings = settings or Settings()
        self._matcher: Any = None
        self._pose = np.eye(4)

    def locate(self, scan: Any) -> NDArray[np.float64]:
        """The scan's 4×4 pose, in its own unit. One that cannot be matched gets the pose before."""
        scan = as_scan(scan)
        metres = METRES_PER_UNIT[self._settings.unit_of(scan)]
        points = scan.usable_points().astype(np.float64) * metres
        squares = np.einsum("ij,ij->i", points, points)
        valid = np.isfinite(squares) & (squares > 0)
        points, ranges = points[valid], np.sqrt(squares[valid])
        if len(points) >= FEWEST_POINTS:
            self._matcher = self._matcher or _matcher(float(np.clip(5 * np.quantile(ranges, 0.9), *REACHES)))
            limits = self._matcher.config.data
            within = (ranges > limits.min_range) & (ranges < limits.max_range)
            # Scans that are far from their origin are in the world's frame already.
            if np.count_nonzero(within) >= FEWEST_POINTS and np.median(ranges) < limits.max_range / 2:
                self._matcher.register_frame(points[within], np.empty(0))
                self._pose = np.array(self._matcher.last_pose)
                self._pose[:3, 3] /= metres
        return self._pose.copy()


def _matcher(reach: float) -> Any:
    from kiss_icp.config import KISSConfig
    from kiss_icp.kiss_icp import KissICP

    config = KISSConfig(
        # The poses are for the points as they are, so these are not corrected for motion.
        data={"max_range": reach, "min_range": NEAREST * reach, "deskew": False},
        mapping={"voxel_size": reach / 100},
        # Drives run side by side, and one thread gives the same poses every time.
        registration={"max_num_threads": 1},
        adaptive_threshold={"initial_threshold": reach / 50},
    )
    return KissICP(config)
