"""A module for each command, named like it. Each defines `command`."""
