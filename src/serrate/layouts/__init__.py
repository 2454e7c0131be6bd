"""Types, the six kinds of layout, and layouts as named flat buffers."""
