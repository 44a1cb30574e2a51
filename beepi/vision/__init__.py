"""Frames in, bee traffic out. No clock, socket, device or database."""
