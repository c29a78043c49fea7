"""What every network shares: recurrent layers, CPU kernels and the training loop."""
