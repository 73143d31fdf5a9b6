"""Model training. Only this package and GPU inference need PyTorch."""
