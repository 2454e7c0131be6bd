"""Gradients of whole analyses. A gradient is more nodes, which are planned and run like any."""
