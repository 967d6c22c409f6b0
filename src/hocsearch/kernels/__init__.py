"""Compiled arithmetic, written once, and the drivers that loop over it."""
