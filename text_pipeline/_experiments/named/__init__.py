"""A file for each experiment, which it gives as `EXPERIMENT`."""
