"""Runs a real node on loopback and talks to it: for the demo, the benchmark and the tests."""
