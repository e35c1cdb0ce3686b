"""What holds for every build of the core, whichever loops it has."""

import ast
import re
import sys
import threading
import time
from importlib.resources import files

import pytest

import roadplane
from roadplane._native import portable
from roadplane.datasets.street import Sensor, Street, simulate
from roadplane.detection.terrain import find_terrain

FUNCTIONS = sorted(name for name, value in vars(portable).items() if hasattr(value, "__nb_signature__"))


def lets_another_thread_run(function, arguments, patience):
    """With no forced switches, a waiting thread runs only once this one gives up the GIL."""
    gate, passed, interval = threading.Lock(), [], sys.getswitchinterval()
    waiter = threading.Thread(target=lambda: passed.append(gate.acquire()))
    gate.acquire()
    sys.setswitchinterval(1000)
    try:
        waiter.start()
        gate.release()
        deadline = time.monotonic() + patience
        while not passed and time.monotonic() < deadline:
            function(*arguments)
        return bool(passed)
    finally:
        sys.setswitchinterval(interval)
        waiter.join()


@pytest.mark.parametrize("find", [roadplane.detect, find_terrain])
def test_other_threads_run_meanwhile(find):
    points = simulate(Street(), Sensor(beams=32, columns=400), seed=0).scan.points
    assert lets_another_thread_run(find, [points], patience=20)


def test_a_function_that_keeps_the_gil_would_be_noticed(core):
    assert not lets_another_thread_run(core.wider_paths, [], patience=0.1)


def test_the_wider_builds_leave_a_maps_loops_to_the_portable_one(builds):
    assert {core.terrain_cells for core in builds} == {portable.terrain_cells}
    assert len({core.bin_points for core in builds}) == len(builds)


def outline(signature):
    """A signature's names and types, without what the stub leaves out or spells in another way."""
    text = re.sub(r"(?:numpy\.)?ndarray\[dtype=(\w+).*?\]", r"NDArray[numpy.\1]", signature)
    text = re.sub(r"roadplane\._native\.\w+\.", "", text)
    text = re.sub(r" ?= ?[^,)]+", "=", text.replace("collections.abc.", "").replace("bool_", "bool"))
    return re.search(r"def .*\) -> [^:\n]+", text)[0]


def words(docstrings):
    return {tuple(text.split()) for text in docstrings if text}


def test_the_stub_matches_the_module(core):
    """scripts/rebuild regenerates the stub."""
    stub = ast.parse((files("roadplane._native") / "portable.pyi").read_text(encoding="utf-8")).body
    definitions = [node for node in stub if isinstance(node, ast.FunctionDef)]
    constants = {node.target.id for node in stub if isinstance(node, ast.AnnAssign)}
    constants |= {node.name for node in stub if isinstance(node, ast.ClassDef)}
    assert constants | {node.name for node in definitions} == {name for name in vars(core) if name[0] != "_"}
    for name in FUNCTIONS:
        written = [node for node in definitions if node.name == name]
        signatures, docs, _ = zip(*getattr(core, name).__nb_signature__, strict=True)
        assert [outline(ast.unparse(node)) for node in written] == [outline(text) for text in signatures]
        # Which of several overloads holds their one docstring depends on nanobind's version.
        assert words(map(ast.get_docstring, written)) == words(docs)
