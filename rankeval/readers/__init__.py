"""Every input takes three steps: `identify` finds its format, `mapping` its fields, and `flatten` its rows."""
