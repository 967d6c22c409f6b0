"""Measurements of the search itself: the paper's tables, and the check against its renderer."""
