"""Indexing: by position along the rows and inside lists, and by ragged arrays."""
