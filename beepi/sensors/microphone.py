"""A live microphone, chosen by name and opened at its own rate."""

from collections.abc import Generator
from typing import Any

import numpy as np

from beepi.arrays import Array
from beepi.errors import BeepiError

# Many converters thump or fade in when opened.
SETTLING_SECONDS = 0.25


class Microphone:
    def __init__(self, name: str) -> None:
        try:
            import sounddevice
        except OSError:
            raise BeepiError("PortAudio is not installed; run apt install libportaudio2") from None
        self._sounddevice = sounddevice
        self._device = _find(name, [device for device in sounddevice.query_devices() if device["max_input_channels"]])
        self.rate = int(self._device["default_samplerate"])

    def seconds(self) -> Generator[Array]:
        """One second at a time, mono, without end."""
        channels = min(2, self._device["max_input_channels"])
        try:
            with self._sounddevice.InputStream(
                self.rate, device=self._device["index"], channels=channels, dtype="float32", latency=0.5
            ) as stream:
                stream.read(int(self.rate * SETTLING_SECONDS))
                while True:
                    samples, overflowed = stream.read(self.rate)
                    if not overflowed:
                        yield loudest_channel(samples.T)
        except self._sounddevice.PortAudioError as error:
            raise BeepiError(
                f"the microphone failed ({error.args[0]}); check its plug, and that nothing else uses it"
            ) from None


def loudest_channel(channels: Array) -> Array:
    """Mixing would halve an I2S microphone that fills one channel, and cancel a pair wired in antiphase."""
    channels = np.ascontiguousarray(channels)
    return np.asarray(channels[channels.var(axis=1).argmax() if len(channels) > 1 else 0])


def _find(name: str, inputs: list[dict[str, Any]]) -> dict[str, Any]:
    matches = [device for device in inputs if device["name"] == name] or [
        device for device in inputs if name.lower() in device["name"].lower()
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BeepiError(f"several microphones match; name one of {[device['name'] for device in matches]}")
    found = f"name one of {[device['name'] for device in inputs]}" if inputs else "plug one in"
    raise BeepiError(f"no such microphone, recording or folder; {found}")
