"""Revising the search's results as one scene, and judging them."""
