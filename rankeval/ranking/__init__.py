"""Frames become judged rankings: the one sort and join, and what a measure sees of the result."""
