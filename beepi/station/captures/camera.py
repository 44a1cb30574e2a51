"""Counts one clip from a camera or a recording, or clip after clip without pause."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from itertools import chain

import cv2

from beepi.errors import DAMAGED
from beepi.geometry import parse_entrance, parse_mask
from beepi.inference import shipped
from beepi.sensors.cameras import LiveFeed, pi_frames, rtsp_frames, usb_frames
from beepi.sensors.video import open_video
from beepi.sensors.video_writer import kept_as_video
from beepi.station.jobs import SIMULATED, Job, Result
from beepi.station.worker import Link
from beepi.vision.counter import Clip, Memory, Setup
from beepi.vision.frames import Frame


def capture(job: Job, link: Link) -> None:
    cv2.setNumThreads(1)
    settings = job.settings
    setup = Setup(
        entrance=settings["entrance"] and parse_entrance(settings["entrance"]),
        bee_length=settings["bee_length_px"],
        masks=tuple(map(parse_mask, settings["masks"])),
        subtractor=settings["subtractor"],
    )
    model, memory, video, feed = shipped("bees"), Memory(**job.memory), None, None
    with ExitStack() as stack:
        frames: Iterator[Frame]
        if job.recording:
            video = stack.enter_context(open_video(job.recording, rate=settings["frames_per_s"]))
            frames, seconds = iter(video), float("inf")
        elif settings["source"] == SIMULATED:
            from beepi.simulation.day import film

            frames, seconds = film(job.time, settings["duration_s"]).frames(), float("inf")
        else:
            feed = stack.enter_context(closing(_open_camera(job)))
            frames, seconds = iter(feed), settings["interval_s" if job.mode == "continuous" else "duration_s"]
        dropped = 0
        while True:
            clip, part = Clip(model, setup, memory), _first_seconds(frames, seconds, job, link)
            reading = clip.count(kept_as_video(part, job.evidence.with_suffix(".mp4")) if job.evidence else part)
            if feed:
                reading, dropped = replace(reading, dropped_frames=feed.dropped - dropped), feed.dropped
            if video and video.damaged:
                reading = replace(reading, fault=DAMAGED)
            memory = clip.memory
            link.send(Result(reading, memory=asdict(memory)))
            if job.mode != "continuous" or link.stopping:
                return


def _open_camera(job: Job) -> LiveFeed:
    source, rate = job.settings["source"], job.settings["frames_per_s"]
    size = job.settings["width_px"], job.settings["height_px"]
    if source.startswith("picamera"):
        return LiveFeed(pi_frames(int(source.partition(":")[2] or 0), size, rate))
    return LiveFeed(usb_frames(source, size, rate) if source.startswith("/dev/") else rtsp_frames(source))


def _first_seconds(frames: Iterator[Frame], seconds: float, job: Job, link: Link) -> Iterable[Frame]:
    first = next(frames)
    for frame in chain([first], frames):
        yield frame
        if job.recording or job.mode == "continuous":
            link.progress()
        if frame.seconds - first.seconds >= seconds or link.stopping:
            return
