"""Back ends: each runs a Graph on one kind of hardware."""
