"""The errors that input can cause. Each message is one line that names the cause."""

NO_MEMORY = "there is not enough memory for this; try fewer --jobs, or a larger machine"


class RoadplaneError(Exception):
    """Base of every error that input can cause."""


class SettingsError(RoadplaneError, ValueError):
    """A setting is unknown, or its value is impossible."""


class DataError(RoadplaneError, ValueError):
    """An array has the wrong shape, size or values for what was asked."""


class FileError(RoadplaneError):
    """A file cannot be read or written."""


class NoGroundError(RoadplaneError):
    """The scan holds no surface that can be the ground."""
