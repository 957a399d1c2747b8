"""Carry out the steps of a fix."""
