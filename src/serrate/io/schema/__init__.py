"""Arranging a file's flat columns into the records that a user sees."""
