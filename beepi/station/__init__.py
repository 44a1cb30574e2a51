"""The supervisor, its schedule and its workers: where the parts are wired together."""
