"""A file for each compared system, which it gives as `SYSTEM`."""
