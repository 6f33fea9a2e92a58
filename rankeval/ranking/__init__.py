"""What a measure sees: the ranks and grades of judged documents, for all queries at once."""
