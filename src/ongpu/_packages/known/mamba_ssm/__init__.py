"""Mamba: state space models for PyTorch."""
