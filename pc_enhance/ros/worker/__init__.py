"""Inference in a supervised process: a hang or a sticky CUDA error cannot be cleared within one."""
