"""What the viewer's window holds: a scan's points and shapes in the plane's axes, and the plane as a grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadplane.detection import Labelling
from roadplane.display import colours
from roadplane.display.chart import round_step
from roadplane.display.colours import Colour
from roadplane.display.drawing import Drawing, prepare
from roadplane.display.legend import Legend
from roadplane.display.levelling import bounds
from roadplane.files import atomic_write

BACKGROUND = (1.0, 1.0, 1.0)
GRID_COLOUR = (158, 204, 173)
GRID_CELLS = 16  # at most, along the plane's longer side
POINT_SIZE = 2.0  # pixels
TOWARDS_CAMERA = (-0.78, -0.22, 0.58)  # behind the sensor, a little to its right, and 35° up
FRAMED_SHARE = 0.9  # of the ground's points, which the first camera takes in
FRAMING = 1.2  # half the first view's height, in radii of those points
NEAREST = 0.005  # of the grid's side: nothing nearer to the camera is drawn
EDGE_WIDTH = 0.009  # of the radius that is framed
EDGES, BOXES, FREE = "road's edge", "objects", "free space"
SHAPE_COLOURS = {EDGES: colours.EDGE_COLOUR, BOXES: colours.BOX_COLOURS[False], FREE: colours.FREE_COLOUR}
FREE_DEPTH = 0.1  # m under the ground, so that it hides no point
COLOURINGS = ("label", "height", "score")


@dataclass(frozen=True, eq=False)
class Frame:
    """One scan to show. `points` are in `unit`: by default, the one that the detector used."""

    name: str
    points: NDArray[Any]
    result: Labelling
    unit: str | None = None


class Stage:
    def __init__(self, open3d: Any, opened: Any, colouring: str) -> None:
        self.window = opened
        self._open3d, self._colouring = open3d, colouring
        geometry, mesh, self._legend = open3d.geometry, open3d.geometry.TriangleMesh, Legend(open3d, opened)
        self._cloud, self._grid = geometry.PointCloud(), geometry.LineSet()
        self._shapes = {EDGES: mesh(), BOXES: geometry.LineSet(), FREE: mesh()}
        self._drawing: Drawing | None = None
        self._title, self._hidden, self._grid_shown = "", set[str](), False
        self._focus, self._zoom, self._radius, self._side = np.zeros(3), 1.0, 1.0, 0.0
        options = opened.get_render_option()
        options.background_color, options.point_size, options.light_on = BACKGROUND, POINT_SIZE, False
        options.mesh_show_back_face = True

    def put(self, frame: Frame, title: str) -> None:
        """Replace the points. The first frame places the plane's grid and the camera, which then stay."""
        drawing = prepare(frame.points, frame.result, frame.unit)
        self.clear(title)
        self._drawing = drawing
        self._cloud.points = self._open3d.utility.Vector3dVector(drawing.points)
        if self._grid.is_empty():
            self._lay_grid(bounds(drawing.points))
            self._aim_camera(drawing.points[drawing.ground] if drawing.ground.any() else drawing.points)
        self._draw_mesh(EDGES, *ribbons(drawing.edges, EDGE_WIDTH * self._radius))
        halves = np.add.outer(4 * np.arange(len(drawing.free)), [0, 1, 2, 0, 2, 3])
        self._draw_mesh(FREE, drawing.free - (0, 0, FREE_DEPTH), halves)
        self._draw_lines(self._shapes[BOXES], {colours.BOX_COLOURS[on]: b for on, b in drawing.boxes.items()})
        self.window.add_geometry(self._cloud, reset_bounding_box=False)
        self.colour(self._colouring)

    def clear(self, title: str) -> None:
        self._drawing, self._title = None, title
        self._legend.write(title, {})
        for geometry in (self._cloud, *self._shapes.values()):
            self.window.remove_geometry(geometry, reset_bounding_box=False)

    def colour(self, colouring: str) -> None:
        self._colouring = colouring
        if self._drawing:
            painted, entries = paint(self._drawing, colouring)
            self._cloud.colors = self._open3d.utility.Vector3dVector(painted / 255)
            self.window.update_geometry(self._cloud)
            for name, shape in self._shapes.items():
                self.window.remove_geometry(shape, reset_bounding_box=False)
                if not (name in self._hidden or shape.is_empty()):
                    self.window.add_geometry(shape, reset_bounding_box=False)
                    entries[name] = SHAPE_COLOURS[name]
            self._legend.write(self._title, entries)

    def refresh(self) -> None:
        """Bring the legend before the camera, wherever that now is."""
        if self._side:
            self._legend.follow_camera(NEAREST * self._side)

    def toggle(self, shape: str) -> None:
        self._hidden ^= {shape}
        self.colour(self._colouring)

    def toggle_grid(self) -> None:
        self._grid_shown = not self._grid_shown
        change = self.window.add_geometry if self._grid_shown else self.window.remove_geometry
        change(self._grid, reset_bounding_box=False)

    def reset_camera(self) -> None:
        camera = self.window.get_view_control()
        camera.set_lookat(self._focus)
        camera.set_front(TOWARDS_CAMERA)
        # Open3D reports a wrong camera, which would misplace the legend, unless up is square to the front.
        camera.set_up(np.cross(TOWARDS_CAMERA, np.cross((0, 0, 1), TOWARDS_CAMERA)))
        camera.set_zoom(self._zoom)
        self.window.update_renderer()

    def capture(self, path: Path) -> None:
        self.refresh()
        pixels = np.asarray(self.window.capture_screen_float_buffer(do_render=True))
        with atomic_write(path) as file:
            Image.fromarray((pixels * 255).round().astype(np.uint8)).save(file, format="png")

    def _draw_mesh(self, name: str, vertices: NDArray[np.float64], triangles: NDArray[np.intp]) -> None:
        mesh, utility = self._shapes[name], self._open3d.utility
        mesh.vertices = utility.Vector3dVector(vertices.reshape(-1, 3))
        mesh.triangles = utility.Vector3iVector(triangles.reshape(-1, 3))
        mesh.paint_uniform_color(np.divide(SHAPE_COLOURS[name], 255))

    def _draw_lines(self, lines: Any, by_colour: dict[Colour, NDArray[np.float64]]) -> None:
        utility, ends = self._open3d.utility, np.concatenate([np.empty((0, 2, 3)), *by_colour.values()])
        painted = [colour for colour, own in by_colour.items() for _ in own]
        lines.points = utility.Vector3dVector(ends.reshape(-1, 3))
        lines.lines = utility.Vector2iVector(np.arange(2 * len(ends)).reshape(-1, 2))
        lines.colors = utility.Vector3dVector(np.reshape(painted, (-1, 3)) / 255)

    def _aim_camera(self, points: NDArray[np.float64]) -> None:
        self._focus = np.median(points, axis=0)
        self._radius = float(np.quantile(np.linalg.norm(points - self._focus, axis=1), FRAMED_SHARE))
        self._side = self._grid.get_axis_aligned_bounding_box().get_max_extent()
        self._zoom = FRAMING * self._radius / self._side
        self.reset_camera()

    def _lay_grid(self, box: NDArray[np.float64]) -> None:
        # Open3D sizes its camera's moves by what was added with a reset, so stray points take no part.
        self._draw_lines(self._grid, {GRID_COLOUR: grid_lines(box[0, :2], box[1, :2])})
        self.window.add_geometry(self._grid, reset_bounding_box=True)
        self._grid_shown = True


def paint(drawing: Drawing, colouring: str) -> tuple[NDArray[np.uint8], dict[str, Colour | None]]:
    """Each point's colour, and the legend's entries."""
    if colouring == "height":
        steps = {f"{height:g} m": colour for height, colour in colours.HEIGHT_SCALE.items()}
        return colours.height_colours(drawing.height), {"Above the ground:": None, **steps}
    if colouring == "score" and drawing.road_score is not None:
        steps = {f"{score:g}": colour for score, colour in colours.SCORE_SCALE.items()}
        painted = colours.score_colours(np.where(drawing.ground, drawing.road_score, np.nan))
        return painted, {"Road score:": None, **steps, "non-ground": colours.UNSCORED}
    kinds = {name: colours.KIND_COLOURS[kind] for kind, name in drawing.names.items()}
    note = {"This result has no road score.": None} if colouring == "score" else {}
    return colours.shaded_label_colours(drawing.kinds, drawing.height), {**note, **kinds}


def ribbons(lines: list[NDArray[np.float64]], width: float) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The vertices and triangles of level strips over lines. OpenGL's own lines are a pixel wide."""
    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.intp)], 0
    for line in lines:
        across = np.cross(np.gradient(line, axis=0), (0, 0, 1))
        across *= width / 2 / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-9)
        vertices.append(np.hstack([line - across, line + across]).reshape(-1, 3) + np.array([0, 0, width]))
        triangles.append(count + np.arange(2 * len(line) - 2)[:, None] + np.arange(3))
        count += 2 * len(line)
    return np.concatenate(vertices), np.concatenate(triangles)


def grid_lines(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """The (n, 2, 3) ends of lines that cover a rectangle at height 0, a round number of metres apart."""
    step = round_step((high - low).max() / GRID_CELLS)
    xs, ys = (step * np.arange(a // step, b // step + 2) for a, b in zip(low, high, strict=True))
    along = [[(xs[0], y, 0), (xs[-1], y, 0)] for y in ys]
    across = [[(x, ys[0], 0), (x, ys[-1], 0)] for x in xs]
    return np.array(along + across)
