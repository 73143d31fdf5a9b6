"""The array backends that evaluate the network's equations."""
