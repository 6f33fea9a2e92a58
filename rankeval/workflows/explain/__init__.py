"""`explain`: why a query scored as it did, or changed."""
