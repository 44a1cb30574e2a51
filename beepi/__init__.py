"""A beehive monitor for the Raspberry Pi."""
