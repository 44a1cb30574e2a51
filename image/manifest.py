"""Prints the list that Raspberry Pi Imager needs before it offers Wi-Fi and user settings for an image."""

import hashlib
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

ICON = "https://downloads.raspberrypi.com/raspios_armhf/Raspberry_Pi_OS_(32-bit).png"
BOARDS = {"Raspberry Pi 5": "pi5-64bit", "Raspberry Pi 4": "pi4-64bit", "Raspberry Pi 3 or Zero 2 W": "pi3-64bit"}


def manifest(image: Path, compressed: Path, init_format: str, folder_url: str) -> dict[str, object]:
    with image.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    entry = {
        "name": compressed.name.removesuffix(".img.xz").replace("-", " ", 1),
        "description": "A beehive monitor, on Raspberry Pi OS Lite (64-bit)",
        "icon": ICON,
        "url": f"{folder_url.rstrip('/')}/{compressed.name}" if folder_url else compressed.as_uri(),
        "extract_size": image.stat().st_size,
        "extract_sha256": digest,
        "image_download_size": compressed.stat().st_size,
        "release_date": datetime.now(UTC).date().isoformat(),
        "init_format": init_format,
        "devices": list(BOARDS.values()),
    }
    devices = [
        {"name": name, "description": name, "tags": [tag], "matching_type": "exclusive"} for name, tag in BOARDS.items()
    ]
    return {"imager": {"devices": devices}, "os_list": [entry]}


if __name__ == "__main__":
    print(json.dumps(manifest(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4]), indent=2))
