"""The job for one run, the set of queries with its means, and the scores of many runs."""
