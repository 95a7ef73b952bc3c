"""The cases of the operator sweep, by family. Their sizes are those of real models' layers."""

from collections.abc import Callable, Iterator

from operator_cases import elementwise, layers, movement, reductions, tabular
from operator_cases.case import Case

FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {
    "functions": elementwise.functions,
    "arithmetic": elementwise.arithmetic,
    "logic": elementwise.logic,
    "casts": elementwise.casts,
    "reductions": reductions.reductions,
    "order": reductions.order,
    "normalisations": reductions.normalisations,
    "copies": movement.copies,
    "gathers": movement.gathers,
    "images": movement.images,
    "products": layers.products,
    "convolutions": layers.convolutions,
    "pools": layers.pools,
    "sequences": layers.sequences,
    "quantised": layers.quantised,
    "predictors": tabular.predictors,
    "features": tabular.features,
}
