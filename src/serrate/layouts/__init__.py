"""Types, the six kinds of layout, and the algorithms on them."""
