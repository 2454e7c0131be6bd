"""Particle physics, on top of the public API."""
