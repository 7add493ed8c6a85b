"""Metrics, GapClosure, paired tests and the paper's tables."""
