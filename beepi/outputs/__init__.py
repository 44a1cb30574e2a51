"""Readers of the store that deliver it elsewhere."""
