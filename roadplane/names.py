"""Names for columns, of which no two may be the same."""

from collections.abc import Iterator, Sequence
from itertools import chain, count


def distinct(names: Sequence[str]) -> list[str]:
    """Give a repeated name a number, so that no column hides another."""
    taken, spare, result = set(names), dict[str, Iterator[str]](), []
    for name in names:
        if name in spare:
            taken.add(name := next(option for option in spare[name] if option not in taken))
        else:
            spare[name] = _numbered(name)
        result.append(name)
    return result


def free_name(name: str, taken: set[str]) -> str:
    return next(option for option in chain([name], _numbered(name)) if option not in taken)


def _numbered(name: str) -> Iterator[str]:
    return (f"{name}_{number}" for number in count(2))
