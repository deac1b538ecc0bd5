"""The bilinear model in kernel features: a Gaussian process over pairs."""
