"""Devices and recordings, as streams of arrays."""
