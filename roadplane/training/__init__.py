"""Fitting the road network. Only `fitting` needs torch."""
