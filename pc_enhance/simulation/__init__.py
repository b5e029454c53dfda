"""Simulated sensors and scenes."""
