"""How a case of the operator sweep is written: a few nodes as text, and the tensors that they name."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Drawn:
    """A tensor of uniform random numbers, which is made only when its case runs."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: float = -2
    high: float = 2
    is_constant: bool = False

    def draw(self, generator: np.random.Generator) -> NDArray[Any]:
        if self.dtype == "bool":
            return np.asarray(generator.random(self.shape) < 0.5)
        if "int" in self.dtype:
            return np.asarray(generator.integers(int(self.low), int(self.high), self.shape), self.dtype)
        return np.asarray(generator.uniform(self.low, self.high, self.shape), self.dtype)

    def __str__(self) -> str:
        return f"{'constant ' * self.is_constant}{self.dtype}[{','.join(map(str, self.shape))}]"


def typed(dtype: str, *shape: int, low: float | None = None, high: float | None = None) -> Drawn:
    usual = (0, 100) if dtype.startswith("u") else (-100, 100) if "int" in dtype else (-2, 2)
    return Drawn(shape, dtype, usual[0] if low is None else low, usual[1] if high is None else high)


def floats(*shape: int, low: float = -2, high: float = 2) -> Drawn:
    return Drawn(shape, "float32", low, high)


def indices(limit: int, *shape: int) -> Drawn:
    return Drawn(shape, "int64", 0, limit)


def constant(tensor: Drawn) -> Drawn:
    return replace(tensor, is_constant=True)


def weights(*shape: int, dtype: str = "float32") -> Drawn:
    return Drawn(shape, dtype, -0.1, 0.1, is_constant=True)


@dataclass(frozen=True)
class Case:
    nodes: str
    tensors: dict[str, Any] = field(default_factory=dict)
    """Each is a `Drawn`, or a constant's value."""
    outputs: str = "y"
    opset: int = 21
    title: str = ""
    """For nodes whose attributes are too long to print."""
    tolerance: float = 1e-4

    @property
    def name(self) -> str:
        drawn = [f"{name}: {each}" for name, each in self.tensors.items() if isinstance(each, Drawn)]
        lists = [f"{name} = {each}" for name, each in self.tensors.items() if isinstance(each, int | list)]
        nodes = self.title or " ".join(self.nodes.split()).removeprefix(f"{self.outputs} = ")
        return f"{nodes}; {', '.join(drawn + lists)}"


def case(nodes: str, outputs: str = "y", /, **named: Any) -> Case:
    """`named` holds the tensors, and any of the settings `opset`, `title` and `tolerance`.

    Text that begins with an operator is one node, which makes all the outputs.
    """
    settings = {name: named.pop(name) for name in ("opset", "title", "tolerance") if name in named}
    is_bare = "=" not in nodes.partition("(")[0].partition("<")[0]
    return Case(f"{outputs} = {nodes}" if is_bare else nodes, named, outputs, **settings)
