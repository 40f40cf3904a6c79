"""Stable-Baselines3 has no loader. Its steps are those of PyTorch's optimiser."""

NAME = "stable_baselines3"
