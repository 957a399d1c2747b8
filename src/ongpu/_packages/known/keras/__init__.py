"""Keras, which computes through a back end."""
