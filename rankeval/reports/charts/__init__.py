"""Charts, for the page and for files of figures."""
