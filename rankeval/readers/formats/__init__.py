"""Each format as a `Table`: the names that it has, and its rows in batches."""
