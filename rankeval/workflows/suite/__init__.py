"""`suite`: many runs on many collections."""
