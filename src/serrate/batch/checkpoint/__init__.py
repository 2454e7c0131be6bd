"""Saving each partition's result, under a key that changes if the result might."""
