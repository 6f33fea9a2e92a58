"""The command line. It turns flags into keywords, and calls the public functions."""
