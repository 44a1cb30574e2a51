"""A hive's history in, its state and alerts out. No I/O."""
