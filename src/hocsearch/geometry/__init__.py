"""Transforms, boxes and meshes: metres, Z up, OpenCV camera axes."""
