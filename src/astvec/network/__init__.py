"""The network that maps a forest to vectors. One set of equations runs on NumPy or PyTorch."""
