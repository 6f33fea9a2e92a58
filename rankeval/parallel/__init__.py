"""Threads, processes and Dask. Nothing here knows what the work is."""
