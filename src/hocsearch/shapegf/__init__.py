"""The ShapeGF auto-encoder (Cai et al. 2020), whose latent vectors arrange the HOC-Tree."""
