"""The viewer's legend. Open3D's window draws no text, so it is a picture on a card held before the camera."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadplane.display.colours import Colour
from roadplane.formats.escaping import printable

# Pixels.
HEIGHT, MARGIN, SWATCH, TEXT = 56, 10, 14, 15
PAPER, INK = (244, 244, 244), (30, 30, 30)


def picture(title: str, entries: Mapping[str, Colour | None], width: int) -> Image.Image:
    """A strip with the title above the entries. A long path keeps its end, which tells scans apart."""
    strip = Image.new("RGB", (width, HEIGHT), PAPER)
    pen, font, title = ImageDraw.Draw(strip), _font(), printable(title)[-width // 4 :]
    while len(title) > 2 and font.getlength(title) > width - 2 * MARGIN:
        title = f"…{title[2:]}"
    pen.text((MARGIN, HEIGHT * 0.28), title, INK, font, "lm")
    x, y = float(MARGIN), HEIGHT * 0.72
    for name, colour in entries.items():
        if colour:
            pen.rectangle((x, y - SWATCH / 2, x + SWATCH, y + SWATCH / 2), colour)
            x += SWATCH + MARGIN / 2
        pen.text((x, y), name, INK, font, "lm")
        x += font.getlength(name) + 2 * MARGIN
    return strip


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", TEXT)


class Legend:
    """Along the top of a window."""

    def __init__(self, open3d: Any, window: Any) -> None:
        self._open3d, self._window = open3d, window
        self._card: Any = None
        self._content: tuple[str, Mapping[str, Colour | None]] = ("", {})
        self._corners, self._width = np.zeros((4, 3)), 0

    def write(self, title: str, entries: Mapping[str, Colour | None]) -> None:
        self._content, self._width = (title, entries), 0

    def follow_camera(self, nearest: float) -> None:
        """Call it between the window's events and its drawing. Nothing `nearest` or nearer is drawn."""
        view = self._window.get_view_control()
        view.set_constant_z_near(nearest)
        camera = view.convert_to_pinhole_camera_parameters()
        width = camera.intrinsic.width
        if width <= 0:  # minimised, or with no perspective
            return
        pixels = np.array([[0, 0, 1], [width, 0, 1], [width, HEIGHT, 1], [0, HEIGHT, 1]]) - (0.5, 0.5, 0)
        seen = 1.05 * nearest * pixels @ np.linalg.inv(camera.intrinsic.intrinsic_matrix).T
        corners = (seen - camera.extrinsic[:3, 3]) @ camera.extrinsic[:3, :3]
        if width == self._width and np.array_equal(corners, self._corners):
            return
        if width != self._width:
            self._replace_card(picture(*self._content, width))
        self._card.vertices = self._open3d.utility.Vector3dVector(corners)
        self._corners, self._width = corners, width
        self._window.update_geometry(self._card)

    def _replace_card(self, strip: Image.Image) -> None:
        geometry, utility, is_new = self._open3d.geometry, self._open3d.utility, self._card is None
        triangles = np.array([[0, 2, 1], [0, 3, 2]])
        self._card = self._card or geometry.TriangleMesh(
            utility.Vector3dVector(self._corners), utility.Vector3iVector(triangles)
        )
        across_and_down = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
        self._card.triangle_uvs = utility.Vector2dVector(across_and_down[triangles.ravel()])
        self._card.triangle_material_ids = utility.IntVector([0, 0])
        self._card.textures = [geometry.Image(np.array(strip))]
        if is_new:
            self._window.add_geometry(self._card, reset_bounding_box=False)
