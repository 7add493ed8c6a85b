"""Reproduce and audit a benchmark of heterogeneous domain adaptation."""
