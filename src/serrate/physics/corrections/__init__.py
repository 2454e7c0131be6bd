"""Corrections in correctionlib's schema 2, and plain tables, traced into primitives."""
