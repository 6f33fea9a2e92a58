"""Tables become files and terminal output. Nothing here computes a score."""
