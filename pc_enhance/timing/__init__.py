"""What `pc_enhance bench` times, how, and against which targets."""
