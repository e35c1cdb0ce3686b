"""Opening an Open3D window, or saying in one line why none can open."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from roadplane.errors import RoadplaneError
from roadplane.formats.escaping import one_line

SIZE = (1280, 800)  # pixels; fits a laptop's screen
DISPLAY_PATIENCE = 5.0  # s; a display forwarded over a slow link answers well within this
WITHOUT_A_WINDOW = "`roadplane detect --save png` draws a picture without one"


def require() -> ModuleType:
    """Open3D, once it is known to load and to have a display. Call it before slow work, to fail early."""
    if sys.platform == "linux":
        _require_x_display()
    try:
        import open3d
    except (ImportError, OSError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "open3d":
            raise RoadplaneError("the viewer needs Open3D: pip install open3d (the `view` extra)") from error
        raise RoadplaneError(
            f"Open3D does not load ({one_line(error)}); "
            "on Debian or Ubuntu: apt install libgl1 libegl1 libusb-1.0-0"
        ) from error
    module: ModuleType = open3d
    return module


@contextmanager
def opened(title: str, visible: bool = True) -> Iterator[Any]:
    """An Open3D `VisualizerWithKeyCallback` with its window, closed on leaving."""
    open3d = require()
    if sys.platform == "linux":
        # Open3D loads OpenGL through GLX, which a native Wayland window lacks. This selects X11.
        os.environ["XDG_SESSION_TYPE"] = "x11"
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        window = open3d.visualization.VisualizerWithKeyCallback()
        if not window.create_window(title, *SIZE, visible=visible):
            raise RoadplaneError(
                "cannot open an OpenGL window: install a driver (on Debian or Ubuntu, libgl1-mesa-dri); "
                + WITHOUT_A_WINDOW
            )
        try:
            yield window
        finally:
            window.destroy_window()


def _require_x_display() -> None:
    # Open3D would wait for ever on a frozen display, and with none it runs a window that nobody can close.
    name = os.environ.get("DISPLAY")
    if not name or not _display_answers():
        cause = f"the display {name} does not answer" if name else "there is no display"
        raise RoadplaneError(
            f"{cause}: use a desktop or `ssh -X`, or `xvfb-run roadplane view --screenshot FILE`; "
            + WITHOUT_A_WINDOW
        )


def _display_answers() -> bool:
    try:
        xlib = ctypes.CDLL("libX11.so.6")
    except OSError as error:
        raise RoadplaneError("the viewer needs Xlib; on Debian or Ubuntu: apt install libx11-6") from error
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    answered = threading.Event()

    def connect() -> None:
        # The connection stays open: a server whose last client leaves resets, and may refuse the next.
        if xlib.XOpenDisplay(None):
            answered.set()

    thread = threading.Thread(target=connect, daemon=True)
    thread.start()
    thread.join(DISPLAY_PATIENCE)
    return answered.is_set()
