"""The primitives as JAX functions, for eager arrays and for whole stages. These import JAX."""
