"""The sources of rows other than files."""
