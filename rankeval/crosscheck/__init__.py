"""Comparison mode: every value is held against ir-measures, which runs in processes of its own."""
