"""Turning inputs into outputs: what `upsample`, `complete` and `convert` share."""
