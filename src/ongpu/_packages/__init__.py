"""All that is special to one framework, in one file."""
