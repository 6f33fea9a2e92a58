"""The web page, with its template, style and scripts."""
