"""Takes the spectrum of one vibration recording."""

from beepi.sensors.acceleration import CHIP_RATE, Acceleration, read_acceleration
from beepi.station.jobs import Job, Result
from beepi.station.worker import Link
from beepi.vibration.spectrum import spectrum


def capture(job: Job, link: Link) -> None:
    if job.recording:
        acceleration = read_acceleration(job.recording)
    else:
        from beepi.simulation.day import shaking

        acceleration = Acceleration(CHIP_RATE, [shaking(job.time, job.settings["duration_s"], CHIP_RATE)])
    result = spectrum(acceleration.chunks, acceleration.rate)
    link.send(Result(result.reading, psd=None if result.psd is None else result.psd.astype("<f4").tobytes()))
