"""The five papers' methods, for `--compare`."""
