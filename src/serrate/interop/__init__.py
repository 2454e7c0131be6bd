"""Converting between layouts and other libraries' data: Arrow, Awkward, NumPy and Python."""
