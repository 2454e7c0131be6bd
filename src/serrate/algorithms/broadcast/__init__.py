"""Walking down through the lists of one layout, or of several together."""
