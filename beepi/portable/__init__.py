"""Code that runs on both the station and the nodes, so it keeps to what MicroPython has."""
