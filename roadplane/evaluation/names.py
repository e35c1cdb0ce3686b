"""What `eval` calls its methods, on the command line and in tables."""

import re

from roadplane.config import METHODS
from roadplane.errors import SettingsError
from roadplane.evaluation.peers import GROUND_PEERS, PEERS
from roadplane.formats.escaping import printable

DEFAULT_METHODS = ("dpcp", "psgm", "reaper", "l21", "ransac", "10xransac", "100xransac")
TITLES = {
    **{name: name.upper() for name in METHODS},
    "dpcp": "roadplane",
    "psgm": "DPCP-PSGM",
    "irls": "DPCP-IRLS",
    "alp": "DPCP-ALP",
    "dpcp-d": "DPCP-d",
    "l21": "L21-RPCA",
    "cop": "CoP",
    **{name: peer.title for name, peer in PEERS.items()},
    "smrf": "SMRF (PDAL)",
}
ALIASES = {title.lower(): name for name, title in TITLES.items()}
RANSAC = re.compile(r"(?:(\d{1,9}(?:\.\d{1,6})?)[x×]-?)?ransac")


def parse(words: list[str]) -> tuple[str, ...]:
    """Each method's own name, once, from names or titles in any letter case. `peers` is all four."""
    if [word.lower() for word in words] == ["none"]:
        return ()
    names: list[str] = []
    for word in map(str.lower, words):
        if word == "peers":
            names += GROUND_PEERS
        elif multiple := ransac_multiple(word):
            names.append("ransac" if multiple == 1 else f"{multiple:f}".rstrip("0").rstrip(".") + "xransac")
        elif word in TITLES or word in ALIASES:
            names.append(ALIASES.get(word, word))
        else:
            raise SettingsError(
                f"unknown method {word!r}; the methods are {', '.join(TITLES)}, "
                "peers, and a multiple of RANSAC such as 10xransac"
            )
    if not names:
        raise SettingsError("methods must name at least one method")
    return tuple(dict.fromkeys(names))


def ransac_multiple(name: str) -> float | None:
    """The k of k×RANSAC, or None for another method."""
    match = RANSAC.fullmatch(name)
    return float(match[1] or 1) if match else None


def title(name: str) -> str:
    return TITLES.get(name) or (name.replace("xransac", "×RANSAC") if ransac_multiple(name) else name)


def file_name(name: str) -> str:
    return re.sub(r'[/\\<>:"?*]', "-", printable(name))


def for_guest(name: str, kind: str) -> str:
    """What a user's method is called: its own name, unless that would pass it off as one of ours."""
    taken = name.lower() in TITLES or name.lower() in ALIASES or ransac_multiple(name.lower())
    return f"{name} ({kind})" if taken else name
