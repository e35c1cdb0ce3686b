"""Fitting the score that decides a cloud's frame."""
