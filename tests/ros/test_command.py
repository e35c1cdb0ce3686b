import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from roadplane import __version__
from roadplane.cli import main
from roadplane.cli.ros import command
from roadplane.ros import start
from roadplane.ros.settings import NodeSettings

VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")


@pytest.fixture(autouse=True)
def without_ros(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.delitem(sys.modules, "roadplane.ros.node", raising=False)
    monkeypatch.delattr("roadplane.ros.node", raising=False)
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if k not in VARIABLES})
    monkeypatch.chdir(tmp_path)


def test_without_rclpy_it_says_what_to_do():
    result = CliRunner().invoke(main, ["ros", "--topic", "/points", "--ros-args", "-r", "__ns:=/front"])
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert "source /opt/ros" in result.stderr


def test_every_setting_is_a_flag():
    assert {option.name for option in command.params} == {"file", *vars(NodeSettings())}


def test_the_ros_package_has_roadplanes_version():
    package = ElementTree.parse(Path(__file__).parents[2] / "package.xml")
    assert package.findtext("version") == __version__


def test_a_bag_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags", None)
    Path("scan.bin").write_bytes(bytes(1600))
    result = CliRunner().invoke(main, ["detect", "scan.bin", "--save", "mcap"])
    assert (result.exit_code, "roadplane[ros]" in result.stderr) == (2, True)


@pytest.mark.parametrize("flags", [["--topik", "a"], ["--cell", "-1"], ["--mounting", "1,2"]])
def test_a_bad_flag_is_refused_before_ros_is_loaded(flags):
    result = CliRunner().invoke(main, ["ros", *flags, "--ros-args"])
    assert result.exit_code == 2
    assert flags[0][2:] in result.stderr


@pytest.mark.parametrize("theirs", [*VARIABLES, "DEFAULT_FASTRTPS_PROFILES.xml", None])
def test_the_users_own_dds_settings_stay(tmp_path, theirs):
    if theirs in VARIABLES:
        os.environ[theirs] = "theirs"
    elif theirs:
        (tmp_path / theirs).touch()
    start.make_room_for_clouds()
    assert (str(start.PROFILE) in os.environ.values()) == (theirs is None)
