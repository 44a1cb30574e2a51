"""The error that users see."""


class BeepiError(Exception):
    """A fault in an input, a setting or a device. The message is one line: the cause, then the fix."""
