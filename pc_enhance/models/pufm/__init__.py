"""PUFM: point cloud upsampling by flow matching."""
