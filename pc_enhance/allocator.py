"""Tuning of the C library's allocator for a process that handles one big cloud after another."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def reuse_large_blocks() -> None:
    """Keep freed blocks. glibc would return them, and fault each page in again on every frame."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # The most that every glibc accepts.
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
