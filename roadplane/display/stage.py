"""What the viewer's window holds: a scan's points in the plane's axes, and the plane as a grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadplane.detection import Labelling
from roadplane.display.chart import round_step
from roadplane.display.colours import height_colours, shaded_label_colours
from roadplane.display.levelling import bounds, level, spread
from roadplane.files import atomic_write

BACKGROUND = (1.0, 1.0, 1.0)
GRID_COLOUR = (0.62, 0.8, 0.68)
GRID_CELLS = 16  # at most, along the plane's longer side
POINT_SIZE = 2.0  # pixels
TOWARDS_CAMERA = (-0.78, -0.22, 0.58)  # behind the sensor, a little to its right, and 35° up
FRAMED_SHARE = 0.9  # of the ground's points, which the first camera takes in
FRAMING = 1.2  # half the first view's height, in radii of those points


@dataclass(frozen=True, eq=False)
class Frame:
    """One scan to show. `points` are in `unit`."""

    name: str
    points: NDArray[Any]
    result: Labelling
    unit: str = "m"


class Stage:
    def __init__(self, open3d: Any, opened: Any, by_height: bool) -> None:
        self.window = opened
        self._open3d, self._by_height = open3d, by_height
        self._cloud, self._grid = open3d.geometry.PointCloud(), open3d.geometry.LineSet()
        self._labels, self._height = np.empty(0, np.uint8), np.empty(0, np.float32)
        self._grid_shown = False
        self._focus, self._zoom = np.zeros(3), 1.0
        options = opened.get_render_option()
        options.background_color, options.point_size, options.light_on = BACKGROUND, POINT_SIZE, False

    def put(self, frame: Frame) -> None:
        """Replace the points. The first frame places the plane's grid and the camera, which then stay."""
        drawn = spread(len(frame.points))
        points = level(frame.points[drawn], frame.result.plane, frame.unit).astype(np.float64)
        valid = np.isfinite(points).all(axis=1)
        self._labels, self._height = frame.result.labels[drawn][valid], frame.result.height[drawn][valid]
        points = points[valid]
        self._cloud.points = self._open3d.utility.Vector3dVector(points)
        if self._grid.is_empty():
            self._lay_grid(bounds(points))
            ground = frame.result.ground[drawn][valid]
            self._aim_camera(points[ground] if ground.any() else points)
        self.window.remove_geometry(self._cloud, reset_bounding_box=False)
        self.window.add_geometry(self._cloud, reset_bounding_box=False)
        self.colour(self._by_height)

    def clear(self) -> None:
        self.window.remove_geometry(self._cloud, reset_bounding_box=False)

    def colour(self, by_height: bool) -> None:
        self._by_height = by_height
        colours = (
            height_colours(self._height) if by_height else shaded_label_colours(self._labels, self._height)
        )
        self._cloud.colors = self._open3d.utility.Vector3dVector(colours / 255)
        self.window.update_geometry(self._cloud)

    def toggle_grid(self) -> None:
        self._grid_shown = not self._grid_shown
        change = self.window.add_geometry if self._grid_shown else self.window.remove_geometry
        change(self._grid, reset_bounding_box=False)

    def reset_camera(self) -> None:
        camera = self.window.get_view_control()
        camera.set_lookat(self._focus)
        camera.set_front(TOWARDS_CAMERA)
        camera.set_up((0.0, 0.0, 1.0))
        camera.set_zoom(self._zoom)
        self.window.update_renderer()

    def capture(self, path: Path) -> None:
        pixels = np.asarray(self.window.capture_screen_float_buffer(do_render=True))
        with atomic_write(path) as file:
            Image.fromarray((pixels * 255).round().astype(np.uint8)).save(file, format="png")

    def _aim_camera(self, points: NDArray[np.float64]) -> None:
        self._focus = np.median(points, axis=0)
        radius = np.quantile(np.linalg.norm(points - self._focus, axis=1), FRAMED_SHARE)
        self._zoom = FRAMING * radius / self._grid.get_axis_aligned_bounding_box().get_max_extent()
        self.reset_camera()

    def _lay_grid(self, box: NDArray[np.float64]) -> None:
        # Open3D sizes its camera's moves by what was added with a reset, so stray points take no part.
        lines = grid_lines(box[0, :2], box[1, :2])
        self._grid.points = self._open3d.utility.Vector3dVector(lines.reshape(-1, 3))
        self._grid.lines = self._open3d.utility.Vector2iVector(np.arange(2 * len(lines)).reshape(-1, 2))
        self._grid.paint_uniform_color(GRID_COLOUR)
        self.window.add_geometry(self._grid, reset_bounding_box=True)
        self._grid_shown = True


def grid_lines(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """The (n, 2, 3) ends of lines that cover a rectangle at height 0, a round number of metres apart."""
    step = round_step((high - low).max() / GRID_CELLS)
    xs, ys = (step * np.arange(a // step, b // step + 2) for a, b in zip(low, high, strict=True))
    along = [[(xs[0], y, 0), (xs[-1], y, 0)] for y in ys]
    across = [[(x, ys[0], 0), (x, ys[-1], 0)] for x in xs]
    return np.array(along + across)
