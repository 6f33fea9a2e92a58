"""`agree`, `merge` and `pool`."""
