"""`compare` and its gate."""
