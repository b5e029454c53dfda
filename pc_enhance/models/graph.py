"""The form in which a model is handed to a back end."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Graph(nn.Module, ABC):
    """A whole inference, sampler included, as a pure function from tensors to tensors.

    `forward` takes the tensors of `input_names` in order and returns a tuple, in the order of
    `output_names`. Floating tensors are float32 at this boundary. Axis 0 of each is the batch:
    its rows are independent, and it is the only axis that varies, so a back end may split or pad
    it. There is no data-dependent control flow or shape.

    A back end lowers the precision of linear and convolution layers only, as autocast does.
    """

    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    #: Rows whose 16-bit activations fit a CPU's cache. In float32 half as many run at once.
    cpu_chunk: int
    #: How many sizes of batch a CPU pads to, in even steps up to its chunk.
    cpu_shapes = 16
    #: Whether a CPU records it once for all batch sizes, which pays if its operations are small.
    traced_on_cpu = False
    #: Batch sizes that a GPU back end prepares, ascending. Larger batches are split.
    buckets: tuple[int, ...]

    def in_order_of(
        self, outputs: tuple[Tensor, ...], others: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        """`outputs`, ready to compare with `others`. For a model whose outputs are unordered."""
        return outputs

    @abstractmethod
    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        """Fixed, plausible inputs on the CPU, for tracing, warm-up and back-end checks."""
