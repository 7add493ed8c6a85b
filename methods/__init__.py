"""Learners: arrays in, probabilities out. Importing this package loads neither PyTorch nor LightGBM."""

from methods.interface import Labelled, Method, Task

__all__ = ["Labelled", "Method", "Task"]
