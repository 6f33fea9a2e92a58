"""JSON and Python's objects: dicts, lists and records."""
