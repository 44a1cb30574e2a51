"""The simulated hive's scale. A real one is on a node or a topic, and needs no worker."""

from beepi.readings import Weight
from beepi.simulation.day import weight_kg
from beepi.station.jobs import Job, Result
from beepi.station.worker import Link


def capture(job: Job, link: Link) -> None:
    link.send(Result(Weight(weight_kg=weight_kg(job.time, job.simulated_hive or 0))))
