"""TensorRT: engines that are built on the target, and the back end that runs them."""
