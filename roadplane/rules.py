"""What a setting may be, in words and as a test. A value may be of any type that TOML or ROS has."""

import math
import os
import re
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple, cast

from roadplane.errors import SettingsError


class Rule(NamedTuple):
    wanted: str
    allows: Callable[[Any], object]
    tidy: Callable[[Any], Any] = lambda value: value
    """Comes first, and gives the plain value that is kept: JSON takes no path, and no number of NumPy's."""

    def checked(self, name: str, given: Any) -> Any:
        if not self.allows(value := self.tidy(given)):
            raise SettingsError(f"{name} must be {self.wanted}, not {given!r}")
        return value


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_float(value: Any) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and abs(cast(float, value)) < 1e300
    return float(value) if is_number else value


TEXT = Rule("text in quotes", lambda value: isinstance(value, str), _path_as_text)
NAME = Rule(
    "text in quotes, and not empty", lambda value: isinstance(value, str) and value != "", _path_as_text
)
_ADDRESS = r"(((tcp|tls|ws|wss|ucx)://)?[^\s/]+:\d+)?"
SCHEDULER = Rule("like tcp://HOST:8786", lambda text: TEXT.allows(text) and re.fullmatch(_ADDRESS, text))
YES_OR_NO = Rule("true or false", lambda value: isinstance(value, bool))


def whole(least: int, most: float = math.inf) -> Rule:
    span = f", {least} or more" if most == math.inf else f" from {least} to {most}"
    return Rule(f"a whole number{span}", lambda value: type(value) is int and least <= value <= most)


def number(above: float, most: float, unit: str = "") -> Rule:
    wanted = f"above {above} and at most {most:,} {unit}".rstrip()
    return Rule(wanted, lambda value: type(value) in (int, float) and above < value <= most, _as_float)


def between(least: float, most: float, unit: str = "") -> Rule:
    wanted = f"from {least} to {most:,} {unit}".rstrip()
    return Rule(wanted, lambda value: type(value) is float and least <= value <= most, _as_float)


def or_zero(rule: Rule) -> Rule:
    return Rule(
        f"0, or {rule.wanted}",
        lambda value: (value == 0 and value is not False) or rule.allows(value),
        rule.tidy,
    )


def one_of(choices: Sequence[str]) -> Rule:
    """In any letter case."""
    wanted = f"one of {', '.join(choices)}"
    return Rule(wanted, lambda value: value in choices, lambda v: v.lower() if isinstance(v, str) else v)


def require(settings: object, **rules: Rule) -> None:
    for name, rule in rules.items():
        object.__setattr__(settings, name, rule.checked(name, getattr(settings, name)))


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


def word_list(name: str, value: object) -> list[str]:
    """The words of "a,b", or of a list of such strings."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise SettingsError(f"{name} must be a list of names, not {value!r}")
    return " ".join(parts).replace(",", " ").split()
