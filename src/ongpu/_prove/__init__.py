"""Prove by computing, in a child process."""
