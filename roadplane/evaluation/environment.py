"""The software and the processor that figures were measured with."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from roadplane.evaluation.peers import PEERS
from roadplane.version import __version__


def versions(methods: Iterable[str]) -> dict[str, str]:
    libraries = ["numpy", "scipy", "scikit-learn", *(PEERS[m].distribution for m in methods if m in PEERS)]
    ours = {"roadplane": __version__, "python": platform.python_version()}
    return ours | {library: version(library) for library in libraries}


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            processor = named[1]
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"
