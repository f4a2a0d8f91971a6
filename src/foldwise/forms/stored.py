"""Every form that a run folder may hold. Importing this module lets them all be loaded."""

from foldwise.forms import committee, convolution, expanded, forest, kernel, linear, neighbours, network

__all__ = ["committee", "convolution", "expanded", "forest", "kernel", "linear", "neighbours", "network"]
