"""The ESP32 node. It runs under MicroPython, and the station only copies it to boards."""
