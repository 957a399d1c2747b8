"""Readers of what people ask for: SPECs, requirements files and pyproject.toml."""
