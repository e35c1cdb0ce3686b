"""The Open3D viewer: one scan, or a drive to step through and play."""

import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from roadplane.config import require_choice
from roadplane.display import window
from roadplane.display.stage import BOXES, COLOURINGS, EDGES, FREE, Frame, Stage
from roadplane.display.window import require
from roadplane.errors import DataError, RoadplaneError

__all__ = ["Frame", "require", "show"]

FRAME_PERIOD = 0.1  # s; most scanners turn ten times a second
IDLE = 0.01  # s between looks at the keyboard and mouse
RIGHT, LEFT, HOME, END = 262, 263, 268, 269  # GLFW's key codes

SCAN_KEYS = (
    "L labels, H heights, S road score, E edges, B boxes, F free space, G plane, R first camera, "
    "+/- point size, Q quit"
)
DRIVE_KEYS = "Right/Left step, Space play or pause, Home/End first and last"


Source = Frame | Callable[[], Frame]


def show(frames: Frame | Sequence[Source], screenshot: Path | None = None, colouring: str = "label") -> int:
    """Show frames until the window is closed, or write the first to the PNG `screenshot` and return.

    A frame given as a function is loaded each time that it is shown, so a drive of any length fits in
    memory. One that fails is reported on stderr, and the others can still be shown. Returns how many failed.
    """
    require_choice("colouring", colouring, COLOURINGS)
    sources = [frames] if isinstance(frames, Frame) else frames
    if not sources:
        raise DataError("there is no scan to show")
    if screenshot or len(sources) == 1:
        sources = [_load(sources[0])]  # with nothing else to show, a bad scan is an error
    open3d = require()
    with window.opened("roadplane", visible=screenshot is None) as opened:
        stage = Stage(open3d, opened, colouring)
        if screenshot:
            frame = _load(sources[0])
            stage.put(frame, frame.name)
            stage.capture(Path(screenshot))
            return 0
        return Player(stage, sources).run()


class Player:
    """The keys, and the place in the drive."""

    def __init__(self, stage: Stage, sources: Sequence[Source]) -> None:
        self._stage, self._sources = stage, sources
        self._last = len(sources) - 1
        self._wanted, self._shown, self._shown_at = 0, -1, 0.0
        self._playing = False
        self._failed: set[int] = set()
        # A key only queues its action, so that nothing is raised through Open3D's event loop.
        self._pressed: deque[Callable[[], None]] = deque()
        actions: dict[int, Callable[[], None]] = {
            ord("L"): partial(stage.colour, "label"),
            ord("H"): partial(stage.colour, "height"),
            ord("S"): partial(stage.colour, "score"),
            ord("E"): partial(stage.toggle, EDGES),
            ord("B"): partial(stage.toggle, BOXES),
            ord("F"): partial(stage.toggle, FREE),
            ord("G"): stage.toggle_grid,
            ord("R"): stage.reset_camera,
            ord(" "): self._play_or_pause,
            RIGHT: partial(self._step, 1),
            LEFT: partial(self._step, -1),
            HOME: partial(self._step, -self._last),
            END: partial(self._step, self._last),
        }
        for key, action in actions.items():
            stage.window.register_key_callback(key, partial(self._queue, action))

    def run(self) -> int:
        """Return, once the window is closed, how many frames failed to load."""
        _say(f"Keys: {DRIVE_KEYS}, {SCAN_KEYS}" if self._last else f"Keys: {SCAN_KEYS}")
        # Open3D's own run() would hold off Ctrl-C until the window closed.
        while self._stage.window.poll_events():
            while self._pressed:
                self._pressed.popleft()()
            if self._playing and time.monotonic() - self._shown_at >= FRAME_PERIOD:
                self._wanted = min(self._wanted + 1, self._last)
                self._playing = self._wanted < self._last
            if self._wanted == self._shown:
                time.sleep(IDLE)
            else:
                self._show_wanted()
            self._stage.refresh()
        return len(self._failed)

    def _queue(self, action: Callable[[], None], _window: Any) -> bool:
        self._pressed.append(action)
        return False

    def _step(self, frames: int) -> None:
        self._playing = False
        self._wanted = min(max(self._wanted + frames, 0), self._last)

    def _play_or_pause(self) -> None:
        self._playing = not self._playing
        if self._playing and self._wanted == self._last:
            self._wanted, self._shown_at = 0, time.monotonic()

    def _show_wanted(self) -> None:
        self._shown, self._shown_at = self._wanted, time.monotonic()
        place = f"[{self._shown + 1}/{self._last + 1}]"
        try:
            frame = _load(self._sources[self._shown])
        except RoadplaneError as error:
            self._failed.add(self._shown)
            self._stage.clear(line := f"{place} Error: {error}")
        else:
            self._stage.put(frame, line := f"{place} {frame.name}")
        _say(line)


def _load(source: Source) -> Frame:
    return source if isinstance(source, Frame) else source()


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
