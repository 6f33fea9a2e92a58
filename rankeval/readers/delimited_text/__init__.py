"""What all formats of text are made of: lines, fields, quotation marks and cells."""
