"""Every option, declared once. Flags, keywords, help and provenance follow from here. It imports no pandas."""
