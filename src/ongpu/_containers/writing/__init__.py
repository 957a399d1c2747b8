"""Write new container files, and edit existing ones."""
