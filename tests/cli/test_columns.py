"""Columns go by their names: across files, and to the features that a model names."""

import json

import numpy as np
import pytest
from onnx import helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.command import error_of, parse_model, save_model, tercel, tercel_json
from support.data_sets import identity_model, write, write_rows
from tercel.keras_lite import Data_reader


def named_model(names="p,q", key="feature_names"):
    model = parse_model("g (float[N, 2] x) => (float[N, 2] y) { y = Identity (x) }")
    helper.set_model_props(model, {key: names})
    return save_model(model)


def rows_seen(model, text, *options):
    return tercel_json("run", model, "-i", write("rows.csv", text), *options)["outputs"][0]["value"]


@pytest.mark.parametrize(
    "text",
    [
        "q,p\n9,1\n",
        '"Q"; P\n9;1\n',
        "# q p\n9 1\n",
        "Walk, Monday\nq,p\n9,1\n",
        "q,p\nkg,m\n9,1\n",
        "time,q,p\n10:00:01,9,1\n",
    ],
)
def test_files_with_their_columns_in_different_orders(text):
    write("data/a.txt", "p,q\n9,1\n")
    write("data/b.txt", text)
    assert tercel_json("eval", identity_model(2), "data")["confusion"] == [[1, 0], [0, 1]]
    with pytest.warns(UserWarning, match="header|left out"):
        assert Data_reader("data").read(shuffle=False)[0].tolist() == [[9, 1], [1, 9]]


def test_the_order_is_that_of_most_files_unless_it_is_given():
    write("data/a.txt", "r,q,p\n0,0,1\n")
    write("data/b.txt", "p,q,r\n0,1,0\n")
    write("data/c.txt", "p,q,r\n0,0,1\n")
    arguments = ["eval", identity_model(3), "data"]
    assert "in the order of data/b.txt: 'p', 'q', 'r'" in tercel(*arguments).stderr
    assert tercel_json(*arguments)["correct"] == 3
    assert tercel_json(*arguments, "--features", "r,q,p")["confusion"] == np.eye(3)[::-1].tolist()


def test_files_that_cannot_be_matched():
    write("data/a.txt", "p,q\n9,1\n")
    write("data/b.txt", "p,r\n1,9\n")
    arguments = ["eval", identity_model(2), "data"]
    assert "data/b.txt: there is no feature column 'q', which data/a.txt has" in error_of(*arguments)
    assert tercel_json(*arguments, "--features", "0,1")["correct"] == 2
    write("data/b.txt", "1,9\n")
    assert tercel_json(*arguments)["correct"] == 2
    write("data/b.csv", "q,p\n9,1\n")
    assert "data/b.txt: the order of its columns is unclear" in error_of(*arguments)


def test_names_that_repeat_keep_their_order():
    write("data/a.txt", "x,y,x,y\n1,2,3,4\n")
    write("data/b.txt", "y,x,y,x\n2,1,4,3\n")
    with pytest.warns(UserWarning, match="header"):
        assert Data_reader("data").read()[0].tolist() == [[1, 2, 3, 4]] * 2


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("feature_names", json.dumps(["p é", "q"])),
        ("feature_names", "p é, q"),
        ("feature_names", str(["p é", "q"])),
        ("input_features", str(np.array(["p é", "q"]))),
        ("features", "p é\r\nq\r\n"),
    ],
)
def test_names_in_the_metadata(key, names):
    model = named_model(names, key)
    assert rows_seen(model, "q,p é\n1,2\n") == [[2, 1]]
    table = write("t.csv", "q,kind,p é\n1,a,2\n2,b,1\n")
    assert tercel_json("eval", model, table, "--column", "kind")["correct"] == 2


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("2,1\n", []),
        ("q,p y\n1,2 7\n", []),
        ("q,p\n1,2 7\n", []),
        ("q,p\n1,2,up\n", ["--column", -1]),
        (",q,name,p,remark\n0,1,Ann,2,\n", []),
        ("time,q,p,kind\n2024-01-31 10:00:00,1,2,up\n", []),
        ("q,remark,y,p\n1,a b,7,2\n", ["--column", "y"]),
        ("log 7\nq,p\n1,2\n", ["--header", 2]),
        ("0,1\n2,1\n", ["--header", 1]),
        ('a,"b, c"\n1,2\n', ["--features", '"b, c",a']),
        ("1,7,2\n", ["--features=-1,0"]),
    ],
)
def test_layouts_of_a_file_for_named_features(text, options):
    assert rows_seen(named_model(), text, *options) == [[2, 1]]


@pytest.mark.parametrize(
    ("text", "options"),
    [("y,q,z,p\n2,1,1,2\n", ["--column", "y", "--column", "z"]), ("q m,p m y,z\n1,2 2,1\n", [])],
)
def test_named_features_beside_targets(text, options):
    model = named_model("p,q" if options else "p m,q m")
    assert tercel_json("eval", model, write("t.csv", text), *options)["mae"] == 0


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("p,r\n1,2\n", [], "no feature column 'q', which the model takes"),
        ("p,q,p\n1,2,3\n", [], "unclear which column is 'p'"),
        ("p,q,r\n1,2,3\n", ["--column", "q"], "that column holds the answer"),
        ("q,p\n1,2\n1,2\n3\n", [], "rows.csv:4: the row has 1 field, but the header has 2"),
        ("id,p,q\n1,2,3\nTotal,2,3\n", [], "rows.csv:3: 'Total' starts a row of totals"),
        ("1,2\n", ["--features", "a,b"], "no header"),
        ("1,2\n", ["--features", "0,2"], "the columns are 0 to 1"),
        ("p,q\n1,2\n", ["--features", "p"], "the model takes 2"),
    ],
)
def test_columns_that_do_not_fit(text, options, message):
    assert message in error_of("run", named_model(), "-i", write("rows.csv", text), *options)


def test_a_model_with_an_input_for_each_column():
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(60, 2)).round(2), random.integers(0, 9, 60)])
    y = np.where(x[:, 0] - x[:, 1] + random.normal(size=60) > 0, "yes", "no")
    columns = ColumnTransformer([("a", StandardScaler(), [0, 1]), ("b", StandardScaler(), [2])])
    pipeline = make_pipeline(columns, LogisticRegression()).fit(x, y)
    # skl2onnx changes the first two names into identifiers.
    types = {"width (cm)": FloatTensorType, "2nd.x": FloatTensorType, "age": Int64TensorType}
    inputs = [(name, kind([None, 1])) for name, kind in types.items()]
    model = save_model(to_onnx(pipeline, initial_types=inputs, target_opset={"": 18, "ai.onnx.ml": 3}))
    rows = [[age, kind, b, a] for (a, b, age), kind in zip(x, y, strict=True)]
    table = write_rows("t.csv", rows, header="age,kind,2nd.x,width (cm)\n")
    predicted = pipeline.predict(x)
    result = tercel_json("eval", model, table, "--column", "kind")
    assert result["confusion"] == confusion_matrix(y, predicted).tolist()
    assert tercel_json("run", model, "-i", table)["outputs"][0]["value"] == predicted.tolist()


def test_several_inputs_that_are_not_columns():
    model = save_model("g (float[N, 1] a, float[N, 2] b) => (float[N, 2] y) { y = Add (a, b) }")
    assert "'b' does not take one value" in error_of("eval", model, write("t.txt", "1,2,3 4,5\n"))
