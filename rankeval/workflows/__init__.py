"""One typed module for each thing that a user does. The command line calls these and nothing behind them."""
