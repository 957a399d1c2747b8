"""Dockerfiles, Compose files, images and the engines that run them."""
