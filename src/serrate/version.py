"""The version of Serrate."""

__version__ = "0.1.0"
