"""Resolve and install with uv."""
