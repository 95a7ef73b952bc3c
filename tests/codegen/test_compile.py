"""The command, and the interface of the C that it writes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper, numpy_helper

from support.command import error_of, parse_model, save_model, tercel
from support.confined import confined, filled, ints, model_file
from support.firmware import CPP, C, check_compiled, execute
from support.oracle import random

IDENTITY = "g (float[N, 3] x) => (y) { y = Identity(x) }"
HOSTILE = ["*/ #error /*", 'q"\\', "a\nb\r", "??/", "int", "é猫1", "a-b", "a_b", "%s{}"]


def compile_model(model, *options, name="net"):
    return tercel("compile", save_model(model), "-o", ".", "--name", name, *options)


def run_main(body, models=("net",), compiler=C):
    includes = "".join(f'#include "{name}.h"\n' for name in models * 2)
    Path("main.c").write_text(f"#include <math.h>\n#include <stdio.h>\n{includes}int main(void) {{{body}}}\n")
    execute(*C, "-c", *(f"{name}.c" for name in models))
    execute(*compiler, "main.c", "-x", "none", *(f"{name}.o" for name in models), "-lm", "-o", "main")
    return execute("./main").decode()


def dense_chain(widths):
    nodes = " ".join(f"[dense{i}] x{i + 1} = MatMul(x{i}, w{i})" for i in range(len(widths) - 1))
    model = parse_model(f"g (float[1, {widths[0]}] x0) => (x{len(widths) - 1}) {{ {nodes} }}")
    for i in range(len(widths) - 1):
        model.graph.initializer.append(numpy_helper.from_array(random(widths[i : i + 2]) / 4, f"w{i}"))
    return model


def arena_bytes():
    return int(re.search(r"NET_ARENA_BYTES (\d+)", Path("net.h").read_text())[1])


def test_outputs_that_are_inputs_constants_parts_or_each_other():
    text = """g (float[2, 3] x, int64[2] n, bool[1] unused) => (a, b, c, d, e, f, g) {
        a = Identity(x)  b = Constant<value = int8[2] {-128, 127}>()  c = Relu(x)  d = Flatten<axis = 0>(c)
        t = Neg(x)  e, f = Split<num_outputs = 2>(t)  g = Identity(n) }"""
    check_compiled(text, {"x": random([2, 3]), "n": np.int64([-(2**63), 5]), "unused": np.array([True])})


def test_memory_that_is_still_needed_is_not_overwritten():
    text = """g (float[4, 4] x) => (y, kept) {
        a = Neg(x)  b = Sigmoid(a)  c = Add(a, b)  top, bottom = Split<num_outputs = 2>(c)
        d = Tanh(bottom)  e = Mul(top, d)  first, second = Split<num_outputs = 2>(e)
        kept = Sub(e, first)  f = Exp(kept)  y = MatMul(f, x) }"""
    check_compiled(text, {"x": random([4, 4])})


def test_weights_are_exact():
    bits = random([2000], np.uint32, 0, 2**32).view(np.float32)
    edges = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 3.4028235e38, 1e10, 0.1])
    values = np.concatenate([bits[~np.isnan(bits)], edges])
    model = parse_model("g () => (y) { y = Identity(w) }")
    model.graph.initializer.append(numpy_helper.from_array(values, "w"))
    assert check_compiled(model, {})[0].tobytes() == values.tobytes()


@pytest.mark.parametrize("widths", [[4, 40, 20, 48, 8, 60, 4], [4, 8, 16, 32, 64, 32, 4]])
def test_a_chain_needs_only_its_largest_input_and_output(widths):
    model = dense_chain(widths)
    compile_model(model)
    inner = widths[1:-1]
    assert arena_bytes() == 4 * max(np.add(inner[:-1], inner[1:]))
    check_compiled(model, {"x0": random([1, 4])})


def test_all_types_share_the_arena():
    """No layer needs more than two tensors of 256 elements, whatever their types."""
    text = """g (float[16, 16] x) => (y) {
        a = MatMul(x, x)  b = MatMul(a, x)  c = Greater(b, x)  d = Cast<to = 6>(c)
        e = Transpose(d)  f = Cast<to = 1>(e)  y = MatMul(f, x) }"""
    compile_model(text)
    assert arena_bytes() == 2 * 256 * 4
    check_compiled(text, {"x": random([16, 16])})


def test_steps_in_place_work_in_the_output():
    compile_model("g (float[8] x) => (y) { a = Neg(x)  b = Exp(a)  y = Sqrt(b) }")
    assert arena_bytes() == 0


def test_the_table_and_the_budgets():
    """A product stores a row of biases with its weights, even if they are zero."""
    model = dense_chain([4, 256, 8, 4])
    costs = json.loads(compile_model(model, "--json").stdout)
    assert (costs["arena_bytes"], costs["port_bytes"], costs["multiply_adds"]) == (1056, 32, 3104)
    ram, flash = 1056 + 32 + costs["stack_bytes"], costs["constant_bytes"] + costs["code_bytes"]
    assert (costs["ram_bytes"], costs["flash_bytes"]) == (ram, flash)
    table = compile_model(model, "--max-ram", ram, "--max-flash", "14.5k").stdout
    assert re.search(r"dense1 +MatMul +\[1, 8\] +1,056 +8,224 +2,048", table)
    assert re.search(rf"Whole model +{ram:,} +{flash:,} +3,104", table)
    error = error_of("compile", "model.onnx", "-o", "new", "--max-ram", "1.25k", "--max-flash", flash - 1)
    assert f"{ram:,} bytes of RAM, but --max-ram allows 1,280; that is 1,056 of arena, 32 of inputs" in error
    assert f"{flash:,} bytes of flash, but --max-flash allows {flash - 1:,}" in error
    assert error.count("layer 'dense1' (MatMul) takes the most") == 2
    assert not Path("new").exists()


def test_the_same_model_gives_the_same_bytes():
    compile_model(dense_chain([4, 9, 7, 2]))
    tercel("compile", "model.onnx", "-o", "a/b", "--name", "net")
    for name in ("net.h", "net.c"):
        assert Path(name).read_bytes() == Path("a/b", name).read_bytes()


@pytest.mark.parametrize("compiler", [C, CPP])
def test_two_classifiers_in_one_program(compiler):
    compile_model(IDENTITY, "--labels", "a,b,c")
    compile_model(
        "g (float[N, 1] x) => (y) { y = Identity(x) }", "--labels", "no,yes", "--threshold", 0.5, name="gate"
    )
    body = """const float x[][3] = {{0.49f, 2, 1}, {0.5f, 3, 3}, {1, 0, NAN}, {0, -1, -2}};
        for (int i = 0; i < 4; ++i)
          printf("%s %s,", net_labels[net_classify(x[i])], gate_labels[gate_classify(x[i])]);"""
    assert run_main(body, ("net", "gate"), compiler) == "b no,b yes,(no class: NaN) yes,a no,"


def test_a_softmax_without_labels_is_a_classifier_too():
    compile_model("g (float[N, 3] x) => (y) { y = Softmax(x) }")
    assert "net_labels" not in Path("net.h").read_text()
    assert run_main('const float x[] = {1, 5, 2}; printf("%d/%d", net_classify(x), NET_CLASSES);') == "1/3"
    compile_model("g (float[2, 3] x) => (y) { y = Softmax(x) }")
    assert "classify" not in Path("net.h").read_text()


@pytest.mark.parametrize(
    ("width", "last", "labels"),
    [(3, "Softmax", []), (3, "Identity", ["--labels", "a,b,c"]), (1, "Sigmoid", ["--labels", "a,b"])],
)
def test_nan_is_no_class(width, last, labels):
    model = parse_model(
        f"g (float[N, 4] x) => (y) {{ a = MatMul(x, v)  b = Relu(a)  c = MatMul(b, w)  y = {last}(c) }}"
    )
    for name, shape in {"v": [4, 8], "w": [8, width]}.items():
        model.graph.initializer.append(numpy_helper.from_array(random(shape), name))
    compile_model(model, *labels)
    body = 'const float x[] = {1, NAN, 2, 3}; printf("%d/%d", net_classify(x), NET_CLASSES);'
    classes = max(width, 2)
    if labels:
        assert (
            run_main(body + 'printf(" %s", net_labels[net_classify(x)]);')
            == f"{classes}/{classes} (no class: NaN)"
        )
    else:
        assert run_main(body) == f"{classes}/{classes}"


@pytest.mark.parametrize(
    ("kind", "last", "options", "classes"),
    [
        ("float", "Sigmoid", ["--labels", "a,b"], "0111"),
        ("float", "Sigmoid", ["--labels", "a,b", "--threshold", 0.66], "0011"),
        ("float", "Identity", ["--labels", "a,b", "--threshold", -1], "1111"),
        ("float", "Identity", ["--threshold", 0.7], "0011"),
        ("double", "Identity", ["--threshold", 0.7], "0011"),
    ],
)
def test_one_score_is_cut_at_the_threshold(kind, last, options, classes):
    compile_model(f"g ({kind}[N, 1] x) => (y) {{ y = {last}(x) }}", *options)
    values = ", ".join(f"({kind}){value}" for value in [-1, 0.6, 0.7, 5])
    body = f'const {kind} x[] = {{{values}}}; for (int i = 0; i < 4; ++i) printf("%d", net_classify(x + i));'
    assert run_main(body) == classes


def test_a_threshold_that_is_missing_or_has_no_use():
    arguments = ["compile", save_model(dense_chain([4, 1])), "-o", "out"]
    assert "--threshold" in error_of(*arguments, "--labels", "no,yes")
    assert "range of float32" in error_of(*arguments, "--threshold", 1e39)
    save_model(IDENTITY)
    assert "a score for each label" in error_of(*arguments, "--labels", "a,b,c", "--threshold", 0)
    assert "no float output of one element" in error_of(*arguments, "--threshold", 0)
    assert not Path("out").exists()


def test_text_from_the_model_stays_data():
    model = parse_model(f"g (float[1, {len(HOSTILE)}] x) => (y) {{ y = Neg(x) }}")
    graph = model.graph
    graph.input[0].name = graph.node[0].input[0] = "".join(HOSTILE)
    for name in HOSTILE:
        graph.node.append(helper.make_node("Exp", ["y"], [name], name=name))
        graph.output.append(helper.make_empty_tensor_value_info(name))
    labels = re.sub("[\r\n]", "\t", ",".join(HOSTILE))  # A label cannot hold a line break.
    compile_model(model, "--labels", labels)
    assert Path("net.c").read_bytes().isascii()
    execute(*CPP, "-fsyntax-only", "net.c")
    body = 'for (int i = 0; i < NET_CLASSES; ++i) printf("%s,", net_labels[i]);'
    assert run_main(body) == labels + ","


def test_labels_that_fit_no_output_are_left_out():
    assert "2 labels" in compile_model(IDENTITY, "--labels", "a,b").stderr
    assert "classify" not in Path("net.h").read_text()


@pytest.mark.parametrize("name", ["", "1a", "a-b", "../a", "_a", "a__b", "tercel", "math", "é", "a" * 49])
def test_bad_names(name):
    assert "--name" in error_of("compile", "model.onnx", "-o", ".", "--name", name, status=2)


@pytest.mark.parametrize("size", ["k", "-1", "1x", "nan", "1kk"])
def test_bad_sizes(size):
    assert "64k" in error_of("compile", "model.onnx", "-o", ".", f"--max-ram={size}", status=2)


@pytest.mark.parametrize(
    ("shape", "pin"),
    [("N, T, 3", "--dim T=N"), ("?, ?, 3", "--shape x=1,N,3"), ("T, batch", "--dim T=N"), ("T", "--dim T=N")],
)
def test_an_open_dimension_is_refused_with_the_option_that_pins_it(shape, pin):
    model = save_model(f"g (float[{shape}] x) => (y) {{ y = Relu(x) }}")
    assert pin in error_of("compile", model, "-o", ".")
    tercel("compile", model, "-o", ".", *pin.replace("N", "5").split())


def test_all_that_is_unsupported_is_listed_at_once():
    text = "g (float[2, 2] x) => (a, c, d) { a = Det(x)  b = Relu(x)  c = NonZero(b)  d = Nonsense(b) }"
    error = error_of("compile", save_model(text), "-o", "out")
    for part in ("Det cannot be compiled", "NonZero cannot be compiled", "Nonsense"):
        assert part in error
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("shape", "nodes", "message"),
    [
        ([2**32 + 4], "y = ReduceSum(x)", "2 GiB or more"),
        ([2**29], "y = Identity(x)", "2 GiB or more"),
        ([1], ints("s", 2**30) + "y = Expand(x, s)", "2 GiB or more"),
        ([4], ints("p", 0, 2**28) + 'y = Pad<mode = "edge">(x, p)', f"table of {2**28 + 4} positions"),
        ([4], ints("s", 2**28) + "y = Resize(x, , , s)", f"table of {2**28} positions"),
        ([2**28], ints("s", 1) + 'y = Resize<mode = "cubic", antialias = 1>(x, , , s)', "a table of"),
        ([1, 1, 2**24], filled("w", 1, 1, 4096) + "y = ConvTranspose(x, w)", "4096 taps"),
        ([2**28], "y = Neg(x)", "leave out --self-test"),
    ],
)
def test_huge_sizes_are_refused_at_once(shape, nodes, message):
    model = model_file(f"g (float{shape} x) => (y) {{ {nodes} }}")
    assert message in confined("compile", model, "-o", "out", "--self-test", status=1)


def test_a_failure_leaves_the_old_header_whole():
    Path("model.h").write_text("old")
    Path("model.c").mkdir()
    assert "model.c" in error_of("compile", save_model(IDENTITY), "-o", ".", "--force")
    assert Path("model.h").read_text() == "old"
