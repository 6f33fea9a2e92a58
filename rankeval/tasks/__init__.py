"""One module for each thing that a user does. The command line and the API both call these."""
