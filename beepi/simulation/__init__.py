"""The simulated hive, for the demo, the tests and training. It makes signals, never results."""
