"""The beams of a spinning LiDAR: finding them, and placing points between them.

This is torch code for any device. Shapes never depend on values and nothing is read back to the
host, except where a docstring says so, which lets a GPU replay each stage as one CUDA graph.
"""
