"""`beepi listen`"""

from argparse import Namespace
from functools import partial
from pathlib import Path

import cv2

from beepi.cli.batch import Fields, report_each
from beepi.errors import DAMAGED
from beepi.files import replacing
from beepi.sensors.audio import AudioFile
from beepi.sensors.recordings import AUDIO_SUFFIXES
from beepi.sound.listening import Ears, listen

NO_VERDICT = {
    "silent": "silent; check the microphone",
    "clipped": "clipped; turn the gain down",
    "not_hive": "this does not sound like a colony",
    "too_short": "too short; record a second or more",
}


def run(options: Namespace) -> int:
    cv2.setNumThreads(1)
    return report_each(options, AUDIO_SUFFIXES, partial(_listen, options), _describe, [options.plot])


def _listen(options: Namespace, path: Path) -> Fields:
    audio = AudioFile(path)
    hearing = listen(Ears.shipped(), audio)
    if options.plot and len(hearing.windows):
        from beepi.cli.plots import plot_hearing

        with replacing(options.plot) as picture:
            plot_hearing(audio, hearing, f"{path.name}: {_describe(hearing.reading.fields())}", picture)
    calls = [
        {"kind": call.kind, "start_s": round(call.start, 1), "end_s": round(call.end, 1)} for call in hearing.calls
    ]
    return hearing.reading.fields() | {"fault": DAMAGED if audio.damaged else None, "calls": calls}


def _describe(fields: Fields) -> str:
    if fields["quality"] != "ok":
        return NO_VERDICT[fields["quality"]]
    likeness = "swarm-like" if fields["swarm_score"] >= 0.5 else "not swarm-like"
    level, score, calls = fields["level_db"], fields["swarm_score"], fields["piping_calls"]
    return f"colony heard at {level} dB, {likeness} ({score:.2f}), {calls} piping calls"
