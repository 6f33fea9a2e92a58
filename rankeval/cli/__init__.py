"""The command line. Each command imports what it needs only once its arguments are found good."""
