"""Several sets of judgments, and the pools that they come from."""
