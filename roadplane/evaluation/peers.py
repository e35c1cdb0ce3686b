"""Other projects' segmenters of ground and of objects, each run as its authors run it."""

import importlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.detection.frame.sample import valid_points
from roadplane.errors import NoGroundError, RoadplaneError
from roadplane.geometry import Plane
from roadplane.scan import Scan

# Metres. The cloth settles on the lowest points, and reflections lie far below the road.
# A sensor higher than KITTI's lowers the floor to twice its height.
CLOTH_FLOOR = -3.5
CLOTH_RESOLUTION = 0.5
CLOTH_THRESHOLD = 0.2
CLOTH_RIGIDNESS = 3
# Metres. The cloth covers the points' bounding box, so one stray return could take all memory.
CLOTH_RANGE = 300.0
OPEN3D_THRESHOLD = 0.15
OPEN3D_TRIALS = 1000
# The values that the author of linefit's Python package publishes for nuScenes, in KTH-RPL/OpenSceneFlow.
# They also beat the package's example and its defaults on KITTI. One thread covers every segment.
LINEFIT_SETTINGS = """\
important = {{ height = {height:f} }}
segments = {{ r_min = 0.1, r_max = 80, n_segments = 360, n_bins = 160 }}
general = {{ n_threads = 1, verbose = false }}
[ground]
min_slope = 0.0
max_slope = 0.1
long_threshold = 2.0
max_long_height = 0.3
max_start_height = 0.2
max_fit_error = 0.1
max_dist_to_line = 0.2
line_search_angle = 2.0
"""
# Below this the tools' native code has nothing to fit, and some of it crashes.
MIN_POINTS = 100

# Autoware's, in metres. Points are joined as seen from above.
CLUSTER_VOXEL, CLUSTER_TOLERANCE, CLUSTER_POINTS = 0.3, 0.7, 10


class Found(NamedTuple):
    ground: ArrayLike
    """The rows of the ground points, or a mask of them."""
    plane: Plane | None = None
    objects: NDArray[Any] | None = None
    """Each point's, or -1."""


Segmenter = Callable[[NDArray[np.float32]], Found]


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    distribution: str
    create: Callable[[Any, float | None], Segmenter]
    """From the imported module and the sensor's height, a segmenter of (N, 4) x, y, z and intensity."""
    fits_plane: bool = False
    learns: bool = False
    """Whether it adapts to the scans that it has seen, and so is unfairly poor on its first."""
    threaded: bool = False
    needs: str = "the peers extra, roadplane[peers]"

    def load(self) -> Any:
        try:
            return importlib.import_module(self.module)
        except ImportError as error:
            raise RoadplaneError(f"{self.title} needs {self.needs}, and cannot be loaded: {error}") from error

    def segmenter(self, sensor_height: float | None = None) -> Segmenter:
        """A new instance; without a height, at the tool's own defaults."""
        with muted_stdout():
            return self.create(self.load(), sensor_height)


def patchworkpp(module: Any, sensor_height: float | None) -> Segmenter:
    parameters = module.Parameters()
    if sensor_height is not None:
        parameters.sensor_height = sensor_height
    estimator = module.patchworkpp(parameters)

    def segment(cloud: NDArray[np.float32]) -> Found:
        estimator.estimateGround(cloud)
        return Found(estimator.getGroundIndices())

    return segment


def linefit(module: Any, sensor_height: float | None) -> Segmenter:
    if sensor_height is None:
        estimator = module.ground_seg()
    else:
        with tempfile.TemporaryDirectory() as folder:
            settings = Path(folder, "linefit.toml")
            settings.write_text(LINEFIT_SETTINGS.format(height=sensor_height))
            estimator = module.ground_seg(str(settings))
    return lambda cloud: Found(estimator.run(cloud[:, :3]).astype(bool))


def cloth(module: Any, sensor_height: float | None) -> Segmenter:
    floor = min(CLOTH_FLOOR, -2 * (sensor_height or 0))
    simulation = module.CSF()
    simulation.params.cloth_resolution = CLOTH_RESOLUTION
    simulation.params.class_threshold = CLOTH_THRESHOLD
    simulation.params.rigidness = CLOTH_RIGIDNESS
    simulation.params.bSloopSmooth = False

    def segment(cloud: NDArray[np.float32]) -> Found:
        near = (np.abs(cloud[:, :2]) < CLOTH_RANGE).all(axis=1)
        kept = np.flatnonzero(near & (cloud[:, 2] >= floor))
        require_enough(len(kept))
        ground, rest = module.VecInt(), module.VecInt()
        simulation.setPointCloud(cloud[kept, :3].astype(np.float64))
        simulation.do_filtering(ground, rest, False)  # True would write the cloth to the working folder
        return Found(kept[np.fromiter(ground, np.intp)])

    return segment


def open3d_ransac(module: Any, _sensor_height: float | None) -> Segmenter:
    def segment(cloud: NDArray[np.float32]) -> Found:
        module.utility.random.seed(0)
        points = module.geometry.PointCloud(module.utility.Vector3dVector(cloud[:, :3].astype(np.float64)))
        coefficients, inliers = points.segment_plane(OPEN3D_THRESHOLD, 3, OPEN3D_TRIALS)
        if not inliers:
            raise NoGroundError("Open3D's RANSAC found no plane")
        return Found(inliers, Plane(coefficients[:3], float(coefficients[3])))

    return segment


def travel(module: Any, _sensor_height: float | None) -> Segmenter:
    """Its defaults are KITTI's. Its authors give it any other sensor's beams, which the scan shows."""
    with muted_stdout(2):
        ground_finder, grouper = module.TravelGroundSeg(), None

    def segment(cloud: NDArray[np.float32]) -> Found:
        nonlocal grouper
        if grouper is None:
            with muted_stdout(2):  # where it lists its settings
                grouper = module.ObjectCluster(module.ObjectClusterConfig(seed=0, **beams_of(cloud)))
        ground, ids = ground_finder.estimate_ground(cloud)[0], np.full(len(cloud), -1)
        if not ground.all():
            ids[~ground] = grouper.segment_objects(cloud[~ground]) - 1
        return Found(ground, objects=ids)

    return segment


def beams_of(cloud: NDArray[np.float32]) -> dict[str, Any]:
    """Nothing where the lowest beam is KITTI's, or none looks up: there the defaults score higher."""
    ranges = np.hypot(cloud[:, 0], cloud[:, 1])
    angles = np.degrees(np.arctan2(cloud[:, 2], ranges))
    low, high = np.quantile(angles[ranges >= min(3, ranges.max())], (0.001, 0.999)).tolist()
    if abs(low + 24.8) < 2 or high < 5:
        return {}
    return {"vert_scan": 32 if len(cloud) < 60_000 else 64, "min_vert_angle": low, "max_vert_angle": high}


def euclidean(module: Any, sensor_height: float | None) -> Segmenter:
    """Autoware's voxel-grid clustering, in SciPy, of what Patchwork++ leaves."""
    from scipy import sparse, spatial

    find_ground = patchworkpp(module, sensor_height)

    def segment(cloud: NDArray[np.float32]) -> Found:
        ground, ids, standing = find_ground(cloud).ground, np.full(len(cloud), -1), np.ones(len(cloud), bool)
        standing[np.asarray(ground)] = False
        places = cloud[standing, :2].astype(np.float64)
        voxels = np.unique(np.floor(places / CLUSTER_VOXEL) @ (2**24, 1), return_inverse=True)[1]
        centroids = np.column_stack([np.bincount(voxels, axis) / np.bincount(voxels) for axis in places.T])
        pairs = spatial.KDTree(centroids).query_pairs(CLUSTER_TOLERANCE, output_type="ndarray")
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(centroids),) * 2)
        clusters = sparse.csgraph.connected_components(links, directed=False)[1][voxels]
        ids[standing] = np.where(np.bincount(clusters)[clusters] >= CLUSTER_POINTS, clusters, -1)
        return Found(ground, objects=ids)

    return segment


GROUND_PEERS = {
    "patchworkpp": Peer("Patchwork++", "pypatchworkpp", "pypatchworkpp", patchworkpp, learns=True),
    "linefit": Peer("linefit", "linefit", "linefit", linefit),
    "csf": Peer("Cloth filter", "CSF", "cloth-simulation-filter", cloth, threaded=True),
    "open3d": Peer("Open3D RANSAC", "open3d", "open3d", open3d_ransac, fits_plane=True, threaded=True),
}
PEERS = GROUND_PEERS | {
    # It is GPL, so no extra for users brings it.
    "travel": Peer("TRAVEL", "travel_seg", "travel-seg", travel, needs="pip install travel-seg"),
    "euclidean": Peer("Euclidean clusters", "pypatchworkpp", "pypatchworkpp", euclidean, learns=True),
}
# Their majority labelled the paper's frames, so they are never scored on those labels.
VOTERS = ("patchworkpp", "linefit", "csf")


def valid_cloud(scan: Scan) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The rows of a scan's valid points, and those points as the (N, 4) array that a segmenter takes."""
    cloud = np.ones((len(scan.points), 4), np.float32)
    with np.errstate(over="ignore"):
        cloud[:, :3] = scan.points
    cloud[:, 3] = scan.fields.get("intensity", 1.0)  # bright, so that no point is taken for a reflection
    rows = np.flatnonzero(valid_points(cloud))
    require_enough(len(rows))
    return rows, cloud[rows]


def ground_mask(scan: Scan, rows: NDArray[np.intp], found: ArrayLike) -> NDArray[np.bool_]:
    """A segmenter's answer for `valid_cloud`'s points, as a mask over the whole scan."""
    ground = np.zeros(len(scan.points), bool)
    ground[rows[np.asarray(found)]] = True
    return ground


def require_enough(count: int) -> None:
    if count < MIN_POINTS:
        raise NoGroundError(f"only {count} usable points")


@contextmanager
def muted_stdout(stream: int = 1) -> Iterator[None]:
    """Drop what native code prints, which would otherwise land in the middle of a table or of JSON."""
    sys.stdout.flush()
    saved = os.dup(stream)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        os.dup2(saved, stream)
        os.close(saved)
