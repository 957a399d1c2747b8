"""Scripts that run in the user's interpreter."""
