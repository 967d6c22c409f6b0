"""What every PyTorch network here needs: a device, threads and checkpoints."""
