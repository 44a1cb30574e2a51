"""The error that users see."""

DAMAGED = "cut off or damaged, so only the readable part was used; record or copy it again"


class BeepiError(Exception):
    """A fault in an input, a setting or a device. The message is one line: the cause, then the fix."""
