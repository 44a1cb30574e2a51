"""The clip and sound kept with an alert."""

import logging
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

log = logging.getLogger(__name__)

KEPT_SUFFIXES = (".mp4", ".flac")


class Evidence:
    """While a hive is unsettled its latest clips wait in one folder, each replacing the last."""

    def __init__(self, data_dir: Path, hive: str) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "evidence" / f"hive-{quote(hive, safe='')}"[:200]
        self._pending = self._folder / "pending"
        self._open: Path | None = None

    def pending(self, sensor: str) -> Path | None:
        try:
            self._pending.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            log.warning("no evidence can be kept: %s", error)
            return None
        return self._pending / sensor

    def keep(self, time: float) -> str:
        """Starts an alert's folder, and gives its path within the data folder."""
        self._open = self._folder / datetime.fromtimestamp(time, UTC).strftime("%Y%m%dT%H%M%SZ")
        self.collect()
        return str(self._open.relative_to(self._data_dir))

    def collect(self) -> None:
        """Adds clips that were still being taken when the alert was raised."""
        if self._open is None:
            return
        with suppress(OSError):
            self._open.mkdir(parents=True, exist_ok=True)
            for path in self._pending.iterdir():
                if path.suffix in KEPT_SUFFIXES and not (self._open / path.name).exists():
                    path.rename(self._open / path.name)

    def settle(self) -> None:
        self._open = None
        shutil.rmtree(self._pending, ignore_errors=True)
