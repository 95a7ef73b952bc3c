"""The operators of scikit-learn's pipelines."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from operator_cases.case import Case, Drawn, case, floats, indices


def node(name: str, x: Drawn, outputs: str = "y", detail: str = "", **attributes: Any) -> Case:
    def text(value: Any) -> str:
        return str(value.tolist() if isinstance(value, np.ndarray) else value).replace("'", '"')

    given = ", ".join(f"{key} = {text(value)}" for key, value in attributes.items())
    return case(f"ai.onnx.ml.{name}<{given}>(x)", outputs, title=f"{name} {detail}".strip(), x=x)


def numbers(count: int) -> Any:
    return np.random.default_rng(count).uniform(-1, 1, count).round(3)


def forest(trees: int, depth: int, features: int, prefix: str, targets: int) -> dict[str, Any]:
    """Full trees, each of whose leaves votes for one target."""
    size = 2 ** (depth + 1) - 1
    ids, tree_ids = np.tile(np.arange(size), trees), np.repeat(np.arange(trees), size)
    is_leaf = ids >= size // 2
    return {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": ids,
        "nodes_featureids": np.random.default_rng(0).integers(features, size=ids.size),
        "nodes_values": numbers(ids.size),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * ids + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * ids + 2),
        f"{prefix}_treeids": tree_ids[is_leaf],
        f"{prefix}_nodeids": ids[is_leaf],
        f"{prefix}_ids": tree_ids[is_leaf] % targets,
        f"{prefix}_weights": numbers(int(is_leaf.sum())),
    }


def predictors() -> Iterator[Case]:
    classes = list(range(5))
    for rows in (1, 1000):
        x = floats(rows, 30, low=-1, high=1)
        trees = forest(500, 6, 30, "target", 1)
        yield node("TreeEnsembleRegressor", x, detail="of 500 trees of depth 6", n_targets=1, **trees)
        trees = forest(50, 10, 30, "class", 5) | {"classlabels_int64s": classes}
        yield node("TreeEnsembleClassifier", x, "y, scores", "of 50 trees of depth 10", **trees)
        x = floats(rows, 380)
        linear = {"coefficients": numbers(380 * 5), "intercepts": numbers(5)}
        yield node("LinearRegressor", x, targets=5, **linear)
        softmax: dict[str, Any] = {"classlabels_ints": classes, "post_transform": '"SOFTMAX"'}
        yield node("LinearClassifier", x, "y, scores", **linear, **softmax)
        for kernel in ("LINEAR", "RBF"):
            machine = {
                "kernel_type": f'"{kernel}"',
                "kernel_params": [0.002, 0.0, 3.0],
                "support_vectors": numbers(200 * 380),
            }
            detail = f"of 200 vectors, {kernel}"
            pairs = {"coefficients": numbers(200 * 4), "rho": numbers(10), "vectors_per_class": [40] * 5}
            yield node("SVMClassifier", x, "y, scores", detail, classlabels_ints=classes, **pairs, **machine)
            line = {"coefficients": numbers(200), "rho": [0.5], "n_supports": 200}
            yield node("SVMRegressor", x, "y", detail, **line, **machine)


def features() -> Iterator[Case]:
    x = floats(1000, 100)
    yield node("Scaler", x, offset=numbers(100), scale=numbers(100))
    yield node("Normalizer", x, norm='"L2"')
    yield node("Binarizer", x, threshold=0.5)
    yield node("Imputer", x, imputed_value_floats=numbers(100), replaced_value_float=0.0)
    yield node("FeatureVectorizer", x, inputdimensions=[100])
    yield case("ai.onnx.ml.ArrayFeatureExtractor(x, columns)", x=x, columns=np.arange(0, 100, 3))
    codes = indices(50, 10000)
    yield node("OneHotEncoder", codes, cats_int64s=np.arange(50))
    yield node("LabelEncoder", codes, keys_int64s=np.arange(50), values_floats=numbers(50))
    counts = {"ngram_counts": [0], "ngram_indexes": list(range(1000)), "pool_int64s": list(range(1000))}
    given = ", ".join(f"{key} = {value}" for key, value in counts.items())
    fixed = 'mode = "TF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0'
    yield case(f"TfIdfVectorizer<{fixed}, {given}>(x)", title="TfIdfVectorizer", x=indices(2000, 100, 200))
