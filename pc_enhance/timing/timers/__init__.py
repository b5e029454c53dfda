"""One module for each way of timing.

`prepare(trial)`, where there is one, writes the input files beforehand. `measure(trial)` runs in a
new process, and returns the figures of a row.
"""
