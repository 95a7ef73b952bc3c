"""The operators of ai.onnx.ml, one at a time."""

from statistics import NormalDist

import numpy as np
import pytest
from onnx import helper
from onnx.numpy_helper import from_array

import tercel
from support.oracle import check, check_node, random, refused, with_header

ML = "ai.onnx.ml"
NAN = float("nan")
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
STEPS = np.float32([[-1], [0], [1]])
STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_values": [0.0, 0.0, 0.0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
REGRESSOR = STUMP | {
    "n_targets": 1,
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [0.25, 0.75],
}
ENSEMBLE = {
    "n_targets": 2,
    "tree_roots": [0, 1],
    "nodes_modes": np.uint8([1, 6]),
    "nodes_featureids": [0, 0],
    "nodes_splits": np.float32([0, 0]),
    "membership_values": np.float32([5, 1, NAN]),
    "nodes_truenodeids": [0, 1],
    "nodes_trueleafs": [1, 1],
    "nodes_falsenodeids": [1, 2],
    "nodes_falseleafs": [0, 1],
    "leaf_targetids": [0, 1, 0],
    "leaf_weights": np.float32([1, 2, 4]),
}


def check_ml(op_type, inputs, outputs=1, **options):
    return check_node(op_type, inputs, outputs, domain=ML, **options)


def run_ml(op_type, x, outputs=1, **attributes):
    """For where ONNX Runtime departs from the specification, and for refusals."""
    names = ["y", "z"][:outputs]
    attributes = {k: from_array(v) if isinstance(v, np.ndarray) else v for k, v in attributes.items()}
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x"], names, domain=ML, **attributes)],
        "g",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), None)],
        [helper.make_empty_tensor_value_info(name) for name in names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(ML, 5)])
    return tercel.Session(model.SerializeToString()).run(None, {"x": x})


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
@pytest.mark.parametrize("missing", [0, 1])
def test_branch_modes(mode, missing):
    tree = REGRESSOR | {"nodes_modes": [f"BRANCH_{mode}", "LEAF", "LEAF"]}
    tree["nodes_missing_value_tracks_true"] = [missing, 0, 0]
    check_ml("TreeEnsembleRegressor", [STEPS], **tree)
    assert run_ml("TreeEnsembleRegressor", np.float32([NAN]), **tree)[0] == (0.25 if missing else 0.75)


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_aggregates_and_transforms(aggregate, transform):
    forest = {name: values * 2 for name, values in STUMP.items()} | {"nodes_treeids": [3, 3, 3, 8, 8, 8]}
    forest |= {"target_treeids": [3, 3, 3, 8, 8], "target_nodeids": [1, 1, 2, 1, 2], "n_targets": 3}
    forest |= {"target_ids": [0, 1, 0, 0, 0], "target_weights": [1.0, -2, -3, 0.5, -1]}
    forest |= {"aggregate_function": aggregate, "post_transform": transform, "base_values": [0.25, 0, 0]}
    check_ml("TreeEnsembleRegressor", [STEPS], **forest)


def test_a_target_without_votes_keeps_its_base_value():
    [y] = run_ml("TreeEnsembleRegressor", STEPS[0], **REGRESSOR | {"n_targets": 2, "base_values": [1.0, 2.0]})
    assert y.tolist() == [[1.25, 2]]


def test_a_batch_walks_uneven_trees_as_the_plain_path_does():
    """Each of 11 trees is a chain of another length, with every kind of test that compares sizes."""
    forest = {name: [] for name in [*REGRESSOR, "nodes_missing_value_tracks_true"]} | {"n_targets": 1}
    for tree in range(11):
        for node in range(2 * tree + 3):
            is_leaf = node % 2 == 1 or node == 2 * tree + 2
            mode = "LEAF" if is_leaf else f"BRANCH_{['LEQ', 'LT', 'GTE', 'GT'][(tree + node // 2) % 4]}"
            row = {
                "treeids": tree,
                "nodeids": node,
                "featureids": node % 3,
                "values": node % 5 - 2.0,
                "modes": mode,
            }
            row |= {"truenodeids": 0 if is_leaf else node + 1, "falsenodeids": 0 if is_leaf else node + 2}
            for name, value in (row | {"missing_value_tracks_true": tree % 3 % 2}).items():
                forest[f"nodes_{name}"].append(value)
            vote = {"treeids": tree, "nodeids": node, "ids": 0, "weights": node + tree / 16}
            for name, value in vote.items() if is_leaf else ():
                forest[f"target_{name}"].append(value)
    x = random([301, 4], low=-3, high=3).round()
    check_ml("TreeEnsembleRegressor", [x], **forest)
    x[x == 3], x[x == -3] = NAN, -np.inf
    in_doubles = run_ml("TreeEnsembleRegressor", x.astype(np.float64), **forest)
    np.testing.assert_array_equal(run_ml("TreeEnsembleRegressor", x, **forest), in_doubles)


def test_probit():
    x = np.float64([[1e-30], [0.01], [0.5], [0.9], [0], [1], [2]])
    [y] = run_ml("LinearRegressor", x, coefficients=[1.0], post_transform="PROBIT")
    expected = [*map(NormalDist().inv_cdf, x[:4, 0]), -np.inf, np.inf, NAN]
    np.testing.assert_allclose(y[:, 0], expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    ("weights", "transform", "scores"),
    [
        ([0.25, 0.75], "NONE", [[0.75, 0.25], [0.25, 0.75]]),
        ([-0.25, 0.25], "NONE", [[0.25, -0.25], [-0.25, 0.25]]),
        ([-np.log(3), np.log(4)], "LOGISTIC", [[0.75, 0.25], [0.2, 0.8]]),
    ],
)
def test_one_score_for_two_classes(weights, transform, scores):
    votes = {"class_treeids": [0, 0], "class_nodeids": [1, 2], "class_ids": [0, 0], "class_weights": weights}
    options = STUMP | votes | {"classlabels_int64s": [5, 7], "post_transform": transform}
    labels, actual = run_ml("TreeEnsembleClassifier", STEPS[1:], 2, **options)
    assert labels.tolist() == [5, 7]
    np.testing.assert_allclose(actual, scores, rtol=1e-6)


def test_tree_ensemble_with_a_shared_set_branch():
    [y] = run_ml("TreeEnsemble", np.float16([[-1], [1], [2], [5], [NAN]]), **ENSEMBLE)
    assert y.dtype == np.float16
    assert y.tolist() == [[5, 0], [0, 4], [8, 0], [0, 4], [8, 0]]


@pytest.mark.parametrize(
    ("tree", "change", "message"),
    [
        (REGRESSOR, {"nodes_truenodeids": [9, 0, 0]}, "node 9 of tree 0, which does not exist"),
        (REGRESSOR, {"nodes_truenodeids": [0, 0, 0]}, "must be its root"),
        (REGRESSOR, {"nodes_nodeids": [0, 1, 1]}, "two nodes with the id 1"),
        (REGRESSOR, {"nodes_featureids": [1, 0, 0]}, "needs at least 2"),
        (REGRESSOR, {"nodes_featureids": [-1, 0, 0]}, "negative feature"),
        (REGRESSOR, {"nodes_values": [0.0]}, "length of 'nodes_values' is 1"),
        (REGRESSOR, {"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "BRANCH_LEQ"),
        (REGRESSOR, {"target_ids": [0, 1]}, "target 1"),
        (REGRESSOR, {"base_values": [1.0, 2.0]}, "base_values"),
        (ENSEMBLE, {"nodes_truenodeids": [0, 0], "nodes_trueleafs": [1, 0]}, "cycle"),
        (ENSEMBLE, {"nodes_falsenodeids": [1, 3]}, "leaf 3"),
        (ENSEMBLE, {"tree_roots": [-1]}, "tree_roots"),
        (ENSEMBLE, {"nodes_modes": np.uint8([6, 6])}, "membership_values"),
        (ENSEMBLE, {"post_transform": 5}, "from 0 to 4"),
    ],
)
def test_bad_forests(tree, change, message):
    with pytest.raises(tercel.Error, match=message):
        run_ml("TreeEnsemble" if tree is ENSEMBLE else "TreeEnsembleRegressor", STEPS, **tree | change)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("shape", [[5, 2], [2]])
def test_linear_models(transform, shape):
    model = {"coefficients": random([6]).tolist(), "intercepts": [0.1, 0.2, 0.3], "post_transform": transform}
    check_ml("LinearRegressor", [random(shape)], targets=3, **model)
    check_ml("LinearClassifier", [random(shape, np.int64)], 2, classlabels_strings=["a", "b", "c"], **model)


def test_linear_classifier_with_one_row():
    check_ml("LinearClassifier", [STEPS], 2, coefficients=[2.0], intercepts=[0.0], classlabels_ints=[5, 7])


def test_svm_without_support_vectors():
    model = {"coefficients": random([6]).tolist(), "rho": [0.5], "kernel_params": [0.0, 0, 0]}
    check_ml("SVMClassifier", [random([9, 2])], 2, classlabels_ints=[4, 5, 6], **model)
    check_ml("SVMRegressor", [random([9, 6])], one_class=1, **model)


@pytest.mark.parametrize(
    ("op_type", "x", "attributes"),
    [
        ("Scaler", random([40, 2]), {"offset": [0.1, 0.7], "scale": [3.3, 0.9]}),
        ("Scaler", random([4, 2], np.int64), {"offset": [0.1], "scale": [3.3]}),
        ("Binarizer", STEPS, {}),
        (
            "Imputer",
            np.float32([[NAN, 1], [2, NAN]]),
            {"imputed_value_floats": [7.0, 8], "replaced_value_float": NAN},
        ),
        (
            "Imputer",
            np.int64([[2**60, 2**60 + 1]]),
            {"imputed_value_int64s": [7], "replaced_value_int64": 2**60},
        ),
        ("OneHotEncoder", np.array([["b"], ["?"]]), {"cats_strings": ["a", "b"]}),
        ("OneHotEncoder", np.float32([1.5, -0.5, 9, NAN]), {"cats_int64s": [1, 0]}),
        (
            "CategoryMapper",
            np.array(["b", "?"]),
            {"cats_strings": ["a", "b"], "cats_int64s": [4, 2], "default_int64": 9, "default_string": "-"},
        ),
        (
            "CategoryMapper",
            np.int64([2, 3]),
            {"cats_strings": ["a", "b"], "cats_int64s": [4, 2], "default_int64": 9, "default_string": "-"},
        ),
        ("LabelEncoder", np.array(["b", "?"]), {"classes_strings": ["a", "b"], "opset": 1}),
        ("LabelEncoder", np.int64([1, 2, -1]), {"classes_strings": ["a", "b"], "opset": 1}),
        (
            "LabelEncoder",
            np.float32([NAN, -0.0, 3]),
            {"keys_floats": [0, NAN], "values_int64s": [1, 2], "opset": 4},
        ),
        ("LabelEncoder", np.int64([[1, 5]]), {"keys_int64s": [1], "values_strings": ["a"], "opset": 2}),
        (
            "LabelEncoder",
            np.float64([1, 5]),
            {
                "keys_tensor": np.float64([5]),
                "values_tensor": np.int64([3]),
                "default_tensor": np.int64([8]),
                "opset": 4,
            },
        ),
        ("ZipMap", random([3, 2]), {"classlabels_strings": ["b", "a"]}),
        ("ZipMap", random([2]), {"classlabels_int64s": [7, 5]}),
    ],
)
def test_features_and_labels(op_type, x, attributes):
    check_ml(op_type, [x], rtol=0, atol=0, **attributes)


@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
def test_normalizer(norm):
    check_ml("Normalizer", [np.float32([[-3, 1], [-2, -1], [0, 0]])], norm=norm)


@pytest.mark.parametrize("x", [random([3]), random([2, 2, 3], np.int64), np.array([["a", "b", "c"]])])
def test_array_feature_extractor(x):
    check_ml("ArrayFeatureExtractor", [x, np.int64([[2], [0]])])


def test_feature_vectorizer():
    check_ml("FeatureVectorizer", [random([2, 3]), random([2, 1]), random([2, 2])], inputdimensions=[2, 3, 2])


@pytest.mark.parametrize(
    ("types", "output", "node", "x"),
    [
        ("string, float", "float", 'DictVectorizer<string_vocabulary = ["a", "b"]>', {"b": 2.0, "z": 1.0}),
        ("int64, float", "float", "DictVectorizer<int64_vocabulary = [3, 1, 2]>", {1: 2.0, 3: 4.0}),
        ("int64, float", "float", "CastMap", {5: 2.5, 1: 4.0}),
        (
            "int64, float",
            "int64",
            'CastMap<cast_to = "TO_INT64", map_form = "SPARSE", max_map = 4>',
            {2: 2.5},
        ),
    ],
)
def test_maps(types, output, node, x):
    check(f"g (map({types}) x) => ({output}[1,N] y) {{ y = {ML}.{node}(x) }}", {"x": x})


def test_cast_map_reads_strings():
    text = f"g (map(int64, string) x) => (float[1,N] y) {{ y = {ML}.CastMap(x) }}"
    [y] = tercel.Session(with_header(text).encode()).run(None, {"x": {4: "1.5", 2: "-3"}})
    assert y.tolist() == [[-3, 1.5]]
    refused(text, {"x": {0: "one"}}, match="'one' cannot be read as float")


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Scaler<scale = [1.0, 2.0]>(x)", "3 features, but there are 2 scales"),
        ("LinearRegressor<coefficients = [1.0, 2.0]>(x)", "3 features, but the model needs 2"),
        ("SVMRegressor<coefficients = [1.0], rho = [0.0], n_supports = 1>(x)", "support_vectors"),
        ("OneHotEncoder<cats_int64s = [0, 1], zeros = 0>(x)", "2 is not one of the categories"),
        ("LabelEncoder<keys_floats = [1.0], values_floats = [1.0, 2.0]>(x)", "1 keys, but 2 values"),
        ("LabelEncoder<keys_int64s = [1], values_floats = [1.0]>(x)", "must be int64"),
        ("Imputer<imputed_value_int64s = [1]>(x)", "needs 'imputed_value_floats'"),
        ("ArrayFeatureExtractor(x, i)", "index 3 is out of range"),
        ("CastMap(x)", "must be a map"),
    ],
)
def test_refusals(node, message):
    text = f"g (float[1,3] x) => (float[] y) <int64[1] i = {{3}}> {{ y = {ML}.{node} }}"
    refused(text, {"x": np.float32([[0, 1, 2]])}, match=message)
