"""`beepi stage`"""

import time
from argparse import Namespace
from contextlib import closing

from beepi.cli.hive_options import hive_config
from beepi.colony.place import Place
from beepi.station.hive import current_stage
from beepi.store.database import Store


def run(options: Namespace) -> int:
    station = hive_config(options).station
    with closing(Store(station.data_dir)) as store:
        if options.stage:
            store.note_stage(options.hive, time.time(), options.stage)
        found = current_stage(store, options.hive, Place(station.latitude, station.longitude), time.time())
    print(f"{options.hive}: {found.stage} (confidence {found.confidence}; from {', '.join(found.basis)})")
    return 0
