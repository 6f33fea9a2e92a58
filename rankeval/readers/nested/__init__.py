"""Only until its importers have moved."""
