"""`report`, for those who run a campaign."""
