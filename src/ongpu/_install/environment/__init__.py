"""Change an environment without losing anything of the user's."""
