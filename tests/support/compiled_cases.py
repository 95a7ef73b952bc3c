"""Many small cases in one compiled model, since each model takes a run of the C compiler.

check_cases(["Relu(x)", "$a = Neg(x); Add($a, c)"], {"x": random([5])}, c=random([5]))
"""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from support.firmware import check_compiled
from support.oracle import with_header


def model_of(cases, feeds, opset=21, **constants):
    """Each case gives an output. It is a call, perhaps after steps whose names start with `$`."""
    lines = []
    for i, case in enumerate(cases):
        *steps, last = case.replace("$", f"t{i}_").split("; ")
        lines += [*steps, f"y{i} = {last}"]
    model = onnx.parser.parse_model(with_header("g () => () {" + "\n".join(lines) + "}", opset))
    for name, value in feeds.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, value.shape))
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items() if name in used
    )
    inferred = {value.name: value for value in onnx.shape_inference.infer_shapes(model).graph.value_info}
    like_first_input = model.graph.input[0].type
    for name in (f"y{i}" for i in range(len(cases))):
        model.graph.output.append(inferred.get(name) or onnx.helper.make_value_info(name, like_first_input))
    return model


def check_cases(cases, feeds, opset=21, **constants):
    return check_compiled(model_of(cases, feeds, opset, **constants), feeds)
