"""Turn an RGB-D room scan into placed CAD models."""
