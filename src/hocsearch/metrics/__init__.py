"""Scoring results against Scan2CAD's annotations, and drawing them."""
