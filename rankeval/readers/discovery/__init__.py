"""From what the user gave to a list of named runs."""
