"""Procedural furniture and simulated RGB-D rooms, in ShapeNet, ScanNet and Scan2CAD formats."""
