"""scikit-learn's exports, and the operators of classical machine learning, as C."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto, compose, helper, numpy_helper
from scipy.special import ndtri
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, naive_bayes, neural_network, preprocessing, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from support.command import error_of, save_model, tercel
from support.compare import assert_same
from support.compiled_cases import model_of
from support.firmware import C, check_compiled, execute, run_compiled
from support.oracle import random, with_header

OPSETS = {"": 18, "ai.onnx.ml": 3}
TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}
SMALL = {"n_estimators": 6, "max_depth": 4, "random_state": 0}


def samples(classes):
    """Three numbers and a category for each, a class that depends on them, and a number that does."""
    x = np.hstack([random([130, 3], seed=1), random([130, 1], np.int64, 0, 3, seed=2)]).astype(np.float32)
    target = x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * x[:, 3]
    return x, np.digitize(target, np.quantile(target, np.linspace(0, 1, classes + 1)[1:-1])), target


def exported(model, x, y, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(x[:100], y[:100])
        return to_onnx(model, x[:1], options=options or None, target_opset=OPSETS)


def run_together(exports, x, outputs_like):
    """Several models as one, which takes one run of the C compiler."""
    graph = helper.make_graph([], "all", [helper.make_tensor_value_info("X", TensorProto.FLOAT, x.shape)], [])
    for i, model in enumerate(exports):
        part = compose.add_prefix(model, f"m{i}_").graph
        graph.node.extend([helper.make_node("Identity", ["X"], [f"m{i}_X"]), *part.node])
        graph.initializer.extend(part.initializer)
        graph.output.extend(part.output)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()])
    tercel("compile", save_model(model), "-o", "out", "--name", "net")
    return run_compiled(Path("out"), [x], outputs_like)


def network():
    return neural_network.MLPClassifier([6], max_iter=30, random_state=0)


@pytest.mark.parametrize("classes", [2, 4])
def test_classifiers(classes):
    x, y, _ = samples(classes)
    kernels = ("linear", "poly", "rbf", "sigmoid")
    models = [
        tree.DecisionTreeClassifier(random_state=0),
        # Its leaves are pure, so that classes tie.
        ensemble.RandomForestClassifier(10, random_state=0),
        ensemble.GradientBoostingClassifier(**SMALL),
        make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression()),
        naive_bayes.GaussianNB(),
        make_pipeline(preprocessing.MinMaxScaler(), network()),
        *(svm.SVC(kernel=kernel, coef0=0.5, probability=True, random_state=0) for kernel in kernels),
    ]
    exports = [exported(model, x, 2 * y + 3) for model in models]
    expected = [each for model in models for each in (model.predict(x), np.float32(model.predict_proba(x)))]
    voters = [svm.SVC(), svm.LinearSVC()]
    for model in voters:
        exports.append(exported(model, x, y))
        del exports[-1].graph.output[1]
        expected.append(model.predict(x))
    assert_same(run_together(exports, x, expected), expected, **TOLERANCE)


def test_regressors_and_what_prepares_their_features():
    x, _, y = samples(2)
    gaps = x.copy()
    gaps[::7, 1] = np.nan
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), preprocessing.RobustScaler()), [0, 1, 2]),
            ("category", preprocessing.OneHotEncoder(sparse_output=False), [3]),
            ("sign", preprocessing.Binarizer(threshold=0.2), [2, 0]),
            *((norm, preprocessing.Normalizer(norm), [0, 2]) for norm in ("l1", "l2")),
        ]
    )
    models = [
        ensemble.RandomForestRegressor(**SMALL),
        ensemble.GradientBoostingRegressor(**SMALL),
        make_pipeline(preprocessing.PolynomialFeatures(2), linear_model.Ridge()),
        neural_network.MLPRegressor(hidden_layer_sizes=[5], activation="tanh", max_iter=5, random_state=0),
        *(svm.SVR(kernel=kernel) for kernel in ("linear", "poly", "rbf")),
    ]
    for group, given in [(models, x), ([make_pipeline(columns, linear_model.Ridge())], gaps)]:
        exports = [exported(model, given, y) for model in group]
        expected = [np.float32(model.predict(given))[:, None] for model in group]
        assert_same(run_together(exports, given, expected), expected, **TOLERANCE)


CLASSIFY = """
#include <stdio.h>
#include "net.h"
int net_self_test(void);
int main(void) {
  float x[NET_INPUT_SIZE];
  while (fread(x, sizeof x, 1, stdin)) puts(net_labels[net_classify(x)]);
  return net_self_test();
}
"""


@pytest.mark.parametrize(
    "model", [ensemble.ExtraTreesClassifier(**SMALL), network()], ids=["trees", "network"]
)
def test_a_default_export_with_names_for_classes(model):
    x, y, _ = samples(3)
    export = exported(model, x, np.array(["walk", "idle", "run"])[y])
    tercel("compile", save_model(export), "-o", ".", "--name", "net", "--self-test")
    Path("main.c").write_text(CLASSIFY)
    execute(*C, "-DTERCEL_NO_MAIN", "main.c", "net.c", "net_test.c", "-lm", "-o", "net")
    assert execute("./net", input=x.tobytes()).decode().split() == model.predict(x).tolist()
    np.savez("data.npz", x=x, y=model.predict(x))
    assert (
        json.loads(tercel("eval", "model.onnx", "data.npz", "--firmware", "--json").stdout)["accuracy"] == 1
    )


def test_names_are_no_labels_where_the_highest_score_does_not_tell_the_class():
    x, y, _ = samples(2)
    model = svm.SVC()
    tercel("compile", save_model(exported(model, x, np.array(["a", "b"])[y])), "-o", "out", "--name", "net")
    assert "net_classify" not in Path("out/net.h").read_text()
    label, _ = run_compiled(Path("out"), [x[0]], [np.int64([0]), np.float32([0, 0])])
    assert model.classes_[label] == model.predict(x[:1])


def stumps(modes, prefix, targets):
    """A tree for each mode and each way of a missing value, which tests feature 1 against 0.5."""
    trees = range(2 * len(modes))
    lists = {
        "nodes_treeids": [t for t in trees for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * len(trees),
        "nodes_featureids": [1, 0, 0] * len(trees),
        "nodes_values": [0.5, 0.0, 0.0] * len(trees),
        "nodes_modes": [mode for t in trees for mode in (f"BRANCH_{modes[t // 2]}", "LEAF", "LEAF")],
        "nodes_missing_value_tracks_true": [flag for t in trees for flag in (t % 2, 0, 0)],
        "nodes_truenodeids": [1, 0, 0] * len(trees),
        "nodes_falsenodeids": [2, 0, 0] * len(trees),
        f"{prefix}_treeids": [t for t in trees for _ in range(2)],
        f"{prefix}_nodeids": [1, 2] * len(trees),
        f"{prefix}_ids": [i % targets for i in range(2 * len(trees))],
        f"{prefix}_weights": np.round(np.float64(random([2 * len(trees)], low=0.01, high=0.1)), 3).tolist(),
    }
    return ", ".join(f"{name}={values}".replace("'", '"') for name, values in lists.items())


def test_attributes_against_onnx_runtime():
    x = np.float32(
        [[1, np.nextafter(np.float32(0.5), side)] for side in np.float32([0, 0.5, 1])] + [[0, 0], [-2, -1]]
    )
    forest = stumps(["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"], "target", 3)
    # ONNX Runtime lets NaN pass a test for inequality, whatever the node says of missing values.
    ordered = stumps(["LEQ", "LT", "GTE", "GT", "EQ"], "target", 3)
    linear = "coefficients=[0.5,0.1, 0.0,0.0, -0.2,0.3], intercepts=[0.1,0.0,0.2]"
    vectors = 'kernel_type="RBF", kernel_params=[0.5,0.0,3.0], support_vectors=[1.0,0.5,0.0,0.1]'
    cases = [
        *(
            f'TreeEnsembleRegressor<{forest}, n_targets=3, aggregate_function="{how}", '
            "base_values=[1.0,2.0,3.0]>(x)"
            for how in ("SUM", "AVERAGE", "MIN", "MAX")
        ),
        f"TreeEnsembleRegressor<{ordered}, n_targets=3>(gaps)",
        *(
            f'TreeEnsembleRegressor<{forest}, n_targets=3, post_transform="{how}">(x)'
            for how in ("SOFTMAX", "LOGISTIC")
        ),
        f"LinearRegressor<{linear}, targets=3>(x)",
        f"SVMRegressor<{vectors}, n_supports=2, coefficients=[1.0,-1.0], rho=[0.0], one_class=1>(x)",
        'Normalizer<norm="MAX">(x)',
        "Imputer<imputed_value_floats=[7.0], replaced_value_float=0.0>(x)",
        "FeatureVectorizer<inputdimensions=[1,3]>(x, gaps)",
    ]
    cases = [f"ai.onnx.ml.{case}" for case in cases]
    cases.append(
        f"$l, $p = ai.onnx.ml.LinearClassifier<{linear}, classlabels_ints=[1,2,3], "
        'post_transform="SOFTMAX_ZERO">(x); Identity($p)'
    )
    model = model_of(cases, {"x": x, "gaps": x})
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    check_compiled(model, {"x": x, "gaps": np.where(x > 0, np.nan, x)})


def test_probit_inverts_the_normal_distribution():
    x = np.float32([[0, 1e-20, 1e-6, 0.01, 0.3, 0.5, 0.7, 0.999, 1]]).T
    model = model_of(['ai.onnx.ml.LinearRegressor<coefficients=[1.0], post_transform="PROBIT">(x)'], {"x": x})
    assert_same(check_compiled(model, {"x": x}, peer=False), [ndtri(x)])


@pytest.mark.parametrize("features", [2, 100, 20000], ids=["bytes", "halves", "words"])
def test_sets_and_thresholds_that_no_float_equals(features):
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=2,
        tree_roots=[0, 2],
        nodes_modes=numpy_helper.from_array(np.uint8([6, 0, 2])),
        nodes_splits=numpy_helper.from_array(np.float64([0, 0.1, 0.7])),
        membership_values=numpy_helper.from_array(np.float64([2, 5, 0.1, np.nan])),
        nodes_featureids=[features - 1] * 3,
        nodes_truenodeids=[0, 1, 3],
        nodes_trueleafs=[1, 1, 1],
        nodes_falsenodeids=[1, 2, 0],
        nodes_falseleafs=[0, 1, 1],
        leaf_targetids=[0, 0, 1, 1],
        leaf_weights=numpy_helper.from_array(np.float64([1, 2, 4, 8])),
    )
    x = np.zeros([7, features], np.float32)
    x[:, -1] = [2, 5, 3, 0.1, 0.09999999, 0.7, 0.70000005]
    model = onnx.parser.parse_model(
        with_header(
            f"g (float[7,{features}] x) => (y) {{ y = ai.onnx.ml.Scaler(x) }}", {"": 21, "ai.onnx.ml": 5}
        )
    )
    model.graph.node[0].CopyFrom(node)
    (y,) = check_compiled(model, {"x": x}, peer=False)
    # As floats, 0.1 is a little more than that, and 0.7 a little less.
    assert y.tolist() == [[1, 8], [1, 8], [0, 12], [1, 4], [3, 0], [1, 4], [0, 12]]


def test_features_of_other_types_are_refused():
    model = "g (double[1,1] x) => (y) { y = ai.onnx.ml.LinearRegressor<coefficients=[1.0]>(x) }"
    assert "only for float" in error_of("compile", save_model(model), "-o", "out")
