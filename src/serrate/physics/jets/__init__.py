"""Jet energy corrections, resolution smearing, their variations, and their effect on MET."""
