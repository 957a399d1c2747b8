"""Read machines, environments and binaries into records."""
