"""Letting the search correct a detector."""
