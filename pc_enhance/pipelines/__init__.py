"""From a cloud to an enhanced cloud."""
