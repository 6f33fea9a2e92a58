"""Scores that come without their runs: our own reports, plain tables, and what other tools print."""
