"""Running geometry in stages that a GPU back end can replay as CUDA graphs."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

from pc_enhance.backends.base import Backend, TensorFunction, Tensors
from pc_enhance.backends.traced import Traced

T = TypeVar("T")


class Stage(Protocol):
    """Calls `function(*arguments)`, which must have fixed shapes and read nothing back.

    Arguments are tensors, hashable constants, or tuples of these. It returns tensors, or tuples.
    """

    def __call__(self, function: Callable[..., T], /, *arguments: Any) -> T: ...


def direct(function: Callable[..., T], /, *arguments: Any) -> T:
    return function(*arguments)


class Replayed:
    """A Stage that keeps one replay for each function and set of constants."""

    def __init__(
        self, backend: Backend, record: Callable[[TensorFunction], TensorFunction] | None = None
    ) -> None:
        """`record` stands in for the back end's `replay`."""
        self._record = record or backend.replay
        self.is_direct = not record and type(backend).replay is Backend.replay
        self._replays: dict[tuple, tuple[TensorFunction, list]] = {}

    def __call__(self, function: Callable[..., T], /, *arguments: Any) -> T:
        if self.is_direct:  # Taking the arguments apart takes time.
            return function(*arguments)
        leaves, layout = tree_flatten(arguments)
        template = tuple(Tensor if isinstance(leaf, Tensor) else leaf for leaf in leaves)
        key = (function, template)
        if key not in self._replays:
            result_layout: list = []

            def flat(*tensors: Tensor) -> Tensors:
                given = iter(tensors)
                filled = [next(given) if leaf is Tensor else leaf for leaf in template]
                results, found = tree_flatten(function(*tree_unflatten(filled, layout)))
                result_layout[:] = [found]
                return tuple(results)

            self._replays.setdefault(key, (self._record(flat), result_layout))
        replay, result_layout = self._replays[key]
        results = replay(*(leaf for leaf in leaves if isinstance(leaf, Tensor)))
        return tree_unflatten(list(results), result_layout[0])


def steps_of(backend: Backend) -> Stage:
    """For the steps on either side of a network. A CPU records each, and a GPU their whole stage.

    A step must read varying sizes by `shape`, not `len`.
    """
    return Replayed(backend, Traced) if Replayed(backend).is_direct else direct
