"""Python's lists, dicts, strings and numbers as layouts, and back."""
