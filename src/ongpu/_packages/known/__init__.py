"""One file per framework, each with a `FRAMEWORK`."""
