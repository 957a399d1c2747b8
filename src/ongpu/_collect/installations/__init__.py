"""The frameworks and compiled extensions in an environment, read from outside."""
