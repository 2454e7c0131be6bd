"""The rows of the table of targets.

Each is a function that takes the most runs to time, checks their results, and returns a `Row`.
"""
