"""The HOC-Tree: CAD models clustered by shape, under property nodes such as pose and category."""
