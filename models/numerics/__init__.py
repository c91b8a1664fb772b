"""Arrays, compiled kernels, neural layers, periods and probability distributions."""
