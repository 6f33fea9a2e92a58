"""Files and in-memory inputs become DataFrames of a few megabytes each, with whole queries in them."""
