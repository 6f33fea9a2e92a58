"""Text with a row on each line: TREC's formats, CSV and TSV."""
