"""Files, processes and text: what any layer needs from the operating system."""
