"""The pages. They read the store, and ask the station for everything else."""
