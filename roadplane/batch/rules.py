"""Checks for the commands' settings, whose values may be of any type that TOML has."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from roadplane.errors import SettingsError
from roadplane.formats.columns import parse_columns


class Rule(NamedTuple):
    """What a setting must be, in words and as a test."""

    wanted: str
    allows: Callable[[Any], object]


TEXT = Rule("text in quotes", lambda value: isinstance(value, str))
NAME = Rule("text in quotes, and not empty", lambda value: isinstance(value, str) and value != "")
_ADDRESS = r"(((tcp|tls|ws|wss|ucx)://)?[^\s/]+:\d+)?"
SCHEDULER = Rule("like tcp://HOST:8786", lambda text: TEXT.allows(text) and re.fullmatch(_ADDRESS, text))
YES_OR_NO = Rule("true or false", lambda value: isinstance(value, bool))


def whole(least: int, most: float = math.inf) -> Rule:
    span = f", {least} or more" if most == math.inf else f" from {least} to {most}"
    return Rule(f"a whole number{span}", lambda value: type(value) is int and least <= value <= most)


def number(above: float, most: float) -> Rule:
    return Rule(f"above {above} and at most {most}", lambda n: type(n) in (int, float) and above < n <= most)


def one_of(choices: Sequence[str]) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def require(settings: object, **rules: Rule) -> None:
    for name, rule in rules.items():
        if not rule.allows(value := getattr(settings, name)):
            raise SettingsError(f"{name} must be {rule.wanted}, not {value!r}")


def require_each(settings: object, **rules: Rule) -> None:
    """For settings that list different values."""
    for name, rule in rules.items():
        values = getattr(settings, name)
        if not (isinstance(values, list | tuple) and values):
            raise SettingsError(f"{name} must be a list that is not empty, not {values!r}")
        for value in values:
            if not rule.allows(value):
                raise SettingsError(f"each of {name} must be {rule.wanted}, not {value!r}")
        if len(set(values)) < len(values):
            raise SettingsError(f"{name} holds a value twice")


def lower_case(settings: object, *names: str) -> None:
    """Let a file give these in any letter case, as their flags may."""
    for name in names:
        if isinstance(value := getattr(settings, name), str):
            object.__setattr__(settings, name, value.lower())


def word_list(name: str, value: object) -> list[str]:
    """The words of "a,b", or of a list of such strings."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise SettingsError(f"{name} must be a list of names, not {value!r}")
    return " ".join(parts).replace(",", " ").split()


def column_list(value: object) -> str:
    """`columns`, checked and joined by commas, from a number, a text or a list."""
    columns = word_list("columns", str(value) if type(value) is int else value)
    if columns:
        parse_columns(columns)
    return ",".join(columns)
