"""Readers of what an owner gives as DATA."""
