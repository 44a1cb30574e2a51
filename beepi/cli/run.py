"""`beepi run`"""

import logging
import signal
from argparse import Namespace

from beepi.config import load_config
from beepi.station.clock import Clock
from beepi.station.supervisor import open_station


def run(options: Namespace) -> int:
    logging.basicConfig(format="beepi: %(message)s", level=logging.INFO if options.verbose else logging.WARNING)
    with open_station(load_config(options.config), options.config.absolute().parent, Clock()) as station:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: station.stop())
        if options.once:
            return 0 if station.run_once() else 1
        station.run()
    return 0
