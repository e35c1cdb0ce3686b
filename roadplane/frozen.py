"""Making frozen dataclasses quickly."""

from typing import Any, TypeVar

Frozen = TypeVar("Frozen")


def assemble(kind: type[Frozen], **fields: Any) -> Frozen:
    """As `kind(**fields)`, for a class with no `__post_init__`. A `default_factory` is not called.

    A frozen class's own constructor makes a call for each field, which comes to 3% of a scan's time.
    """
    made = object.__new__(kind)
    vars(made).update(fields)
    return made
