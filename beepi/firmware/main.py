"""Copied to the board's root, where MicroPython runs it at every start."""

from beepi.firmware.node import main

main()
