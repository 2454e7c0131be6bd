"""The JAX backend. Importing this package does not import JAX."""
