"""trec_eval's flags, rows and saved output, with its quirks."""
