"""Every command's arguments."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from beepi.geometry import parse_entrance, parse_mask


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"beepi {version('beepi')}")
        parser.exit()


def _explained(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text!r} will not do: {error}") from None

    return checked


def _number(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise ValueError(f"give a {'whole ' if kind is int else ''}number from {low} to {high}")
        return value

    return _explained(parse)


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="beepi", description="A beehive monitor: bee counts, swarm alerts and lifecycle stage over MQTT."
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, inputs: str | None = None) -> Callable[..., object]:
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        if inputs:
            add("inputs", nargs="+", type=Path, metavar=inputs, help="recordings, or folders of them")
            add("--json", action="store_true", help="print one JSON object for each input")
        return add

    add = command("demo", "run the daemon on a simulated hive that swarms")
    add("--broker", metavar="HOST[:PORT]", help="publish to this broker instead of an embedded one")

    add = command("run", "run the station")
    add("--config", type=Path, required=True, metavar="FILE")
    add("--once", action="store_true", help="read each sensor once, whatever the hour; publish; exit")
    add("--verbose", action="store_true", help="log every reading")

    add = command("count", "count the bees in entrance videos", "VIDEO")
    add("--entrance", type=_explained(parse_entrance), metavar="top|bottom|left|right|X1,Y1,X2,Y2",
        help="the edge, or the line, behind which the hive lies (default: inferred)")  # fmt: skip
    add("--bee-length", type=_number(float, 6, 1000), metavar="PX", help="default: found from the footage")
    add("--mask", type=_explained(parse_mask), action="append", default=[], metavar="X1,Y1,X2,Y2",
        help="a rectangle or polygon to ignore; may be repeated")  # fmt: skip
    add("--subtractor", choices=("mog2", "knn"), default="mog2")
    add("--fps", type=_number(float, 0.01, 1000), help="the true frame rate, for raw H.264 (default: 25)")
    add("--detections", type=Path, metavar="OUT.csv", help="write frame,x,y,score for each bee motion")
    add("--overlay", type=Path, metavar="OUT.mp4", help="write the video with bees and tracks drawn in")
    add("--threads", type=_number(int, 1, 64), default=1, metavar="N", help="for decoding (default: 1)")

    add = command("listen", "judge hive sound", "AUDIO")
    add("--plot", type=Path, metavar="OUT.png", help="draw the spectrogram with the verdicts")

    command("spectrum", "take the spectrum of vibration recordings", "FILE")

    add = command("inspect", "declare an inspection, which raises no alert and stays out of baselines")
    add("hive", metavar="HIVE")
    add("--config", type=Path, required=True, metavar="FILE")
    add(
        "--minutes",
        type=_number(float, 1, 480),
        help="how long it lasts (default: 60, or until now with --ago)",
    )
    add("--ago", type=_number(float, 0, 10080), default=0, metavar="MINUTES", help="it began this long ago")
    add("--end", action="store_true", help="end the inspection now")
    return top
