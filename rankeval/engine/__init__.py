"""Frames become judged rankings: the only place where a run is sorted and joined."""
