"""What a chip's driver raises."""


class SensorFault(Exception):
    """The message is one line: the cause, then the fix."""
