"""The kernels on an NVIDIA GPU: loops over the shared arithmetic, and the device that runs them."""
