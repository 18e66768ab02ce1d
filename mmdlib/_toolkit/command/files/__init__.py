"""Files in any format become tables, read in chunks."""
