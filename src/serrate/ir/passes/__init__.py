"""Rewrites that make a program cheaper and leave every result bit for bit the same."""
