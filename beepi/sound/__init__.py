"""Samples in, what the colony sounds like out. No clock, socket, device or database."""
