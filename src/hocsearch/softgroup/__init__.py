"""SoftGroup (Vu et al. 2022): 3D instance segmentation, and its training."""
