"""Builds and scores the shipped models. The daemon never imports it."""
