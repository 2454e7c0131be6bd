"""The primitive interface and its implementations."""
