"""The pc_enhance command."""
