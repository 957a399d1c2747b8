"""Container engines, and the files that they read."""
