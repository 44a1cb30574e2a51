"""The `beepi` command. Each subcommand's libraries load only when it is chosen."""

import importlib
import os
import sys
from collections.abc import Sequence

from beepi.cli.arguments import parser
from beepi.errors import BeepiError


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    # The matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return int(importlib.import_module(f"beepi.cli.{options.command}").run(options))
    except BeepiError as error:
        print(f"beepi: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
