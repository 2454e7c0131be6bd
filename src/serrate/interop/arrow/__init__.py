"""Arrow's arrays and tables as layouts and back, and its string functions."""
