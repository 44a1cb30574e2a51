"""What the commands about one hive share."""

from argparse import Namespace

from beepi.config import Config, load_config
from beepi.errors import BeepiError


def hive_config(options: Namespace) -> Config:
    config = load_config(options.config)
    if options.hive not in config.hives:
        raise BeepiError(f"there is no hive {options.hive!r}; use one of {', '.join(config.hives)}")
    return config
