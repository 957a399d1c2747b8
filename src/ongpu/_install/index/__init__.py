"""Package indexes: the user's settings for them, and reading what they hold."""
