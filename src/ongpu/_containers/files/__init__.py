"""Dockerfiles, Compose files and Apptainer definitions: reading them, editing them in place, and writing them."""
