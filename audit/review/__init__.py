"""Verify a bundle, replay its runs, check printed tables."""
