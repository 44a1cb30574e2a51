"""The SQLite store: the only code that knows SQL."""
