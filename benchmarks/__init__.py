"""The benchmarks behind the figures in docs/. Run each as a module from the repository root."""
