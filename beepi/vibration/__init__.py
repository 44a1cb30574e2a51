"""Acceleration in, spectrum out. No clock, socket, device or database."""
