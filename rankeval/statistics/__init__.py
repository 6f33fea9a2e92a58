"""Significance tests, corrections and the regression gate, on per-query values."""
