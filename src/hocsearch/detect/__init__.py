"""Finding the objects of a scan that has no labels."""
