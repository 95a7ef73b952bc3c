"""Operators that work on each element by itself."""

from collections.abc import Iterator

import numpy as np
from onnx import helper

from operator_cases.case import Case, case, constant, floats, typed, weights

ROWS = (128, 1000)
IMAGE = (1, 32, 56, 56)


def functions() -> Iterator[Case]:
    everywhere = """Abs Neg Sign Floor Ceil Round Reciprocal Exp Erf Sin Cos Atan Sinh Cosh Tanh Asinh Relu
        LeakyRelu ThresholdedRelu Elu Selu Celu Gelu Sigmoid HardSigmoid HardSwish Softplus Mish Softsign
        Shrink IsNaN IsInf"""
    for name in everywhere.split():
        yield case(f"{name}(x)", x=floats(*ROWS))
    for name in ("Tan", "Asin", "Acos", "Atanh"):
        yield case(f"{name}(x)", x=floats(*ROWS, low=-0.99, high=0.99))
    for name in ("Sqrt", "Log", "Acosh"):
        yield case(f"{name}(x)", x=floats(*ROWS, low=1, high=100))
    yield case("Sin(x)", x=floats(128, 4000, low=-1e5, high=1e5))
    yield case('Gelu<approximate = "tanh">(x)', x=floats(*ROWS))
    yield case("Swish(x)", opset=24, x=floats(*ROWS))
    for name in ("Gelu", "FastGelu", "QuickGelu"):
        yield case(f"com.microsoft.{name}(x)", x=floats(*ROWS))
    yield case("com.microsoft.BiasGelu(x, b)", x=floats(*ROWS), b=weights(ROWS[1]))
    for name in ("Abs", "Neg", "Sqrt", "Exp", "Log", "Tanh", "Sigmoid", "Sin", "Relu", "Floor"):
        yield case(f"{name}(x)", x=typed("float64", *ROWS, low=0.1))
    for name in ("Erf", "Sigmoid", "Relu"):
        yield case(f"{name}(x)", tolerance=2e-3, x=typed("float16", *ROWS))
    for dtype in ("int32", "int64"):
        for name in ("Abs", "Neg", "Sign", "BitwiseNot"):
            yield case(f"{name}(x)", x=typed(dtype, *ROWS))
    for dtype in ("float32", "float64", "int64", "uint8"):
        bounds = {"low": np.array(0, dtype), "high": np.array(1, dtype)}
        yield case("Clip(x, low, high)", x=typed(dtype, *ROWS), **bounds)


def arithmetic() -> Iterator[Case]:
    for dtype in ("float32", "float64", "int32", "int64"):
        for name in ("Add", "Sub", "Mul", "Div", "Min", "Max"):
            yield case(f"{name}(a, b)", a=typed(dtype, *ROWS), b=typed(dtype, *ROWS, low=1))
        yield case("Mul(a, b)", a=typed(dtype, *ROWS), b=constant(typed(dtype, low=1)))
    yield case("Add(a, b)", tolerance=2e-3, a=typed("float16", *ROWS), b=typed("float16", *ROWS))
    yield case("Add(a, b)", a=typed("uint8", *ROWS), b=typed("uint8", *ROWS))
    for a, b in [
        (IMAGE, (32, 1, 1)),
        (ROWS, (1000,)),
        (ROWS, (128, 1)),
        ((400, 1), (1, 400)),
        ((224, 224, 3), (3,)),
        ((20000, 4), (20000, 1)),
        ((1, 512, 7, 7), (512, 1, 1)),
        ((300, 1, 2), (1, 300, 2)),
    ]:
        yield case("Sub(a, b)", a=floats(*a), b=floats(*b))
    for name in ("Sum", "Mean"):
        yield case(f"{name}(a, b, c)", a=floats(*ROWS), b=floats(*ROWS), c=floats(*ROWS))
    yield case("PRelu(x, slope)", x=floats(*IMAGE), slope=weights(32, 1, 1))
    for exponent in (2, 0.5, -0.5, 1.5):
        yield case("Pow(x, e)", title=f"Pow(x, {exponent})", x=floats(*ROWS, low=0.1), e=float(exponent))
    yield case("Pow(a, b)", a=floats(*ROWS, low=0.1), b=floats(*ROWS))
    yield case("Pow(x, e)", title="Pow(x, 2)", x=typed("float64", *ROWS), e=np.array(2.0))
    yield case("Mod(a, b)", a=typed("int64", *ROWS), b=7)
    yield case("Mod<fmod = 1>(a, b)", a=floats(*ROWS, high=100), b=floats(*ROWS, low=1))
    for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        yield case(f"{name}(a, b)", a=typed("int32", *ROWS), b=typed("int32", *ROWS))
    yield case('BitShift<direction = "RIGHT">(a, b)', a=typed("uint8", *ROWS), b=np.uint8(4))


def logic() -> Iterator[Case]:
    for name in ("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"):
        yield case(f"{name}(a, b)", a=floats(*ROWS), b=floats(*ROWS))
    for dtype in ("float32", "float64", "int32", "int64"):
        yield case("Greater(a, b)", a=typed(dtype, *ROWS), b=constant(typed(dtype)))
    yield case("Equal(a, b)", a=typed("int64", 400, 1), b=typed("int64", 1, 400))
    yield case("Not(x)", x=typed("bool", *ROWS))
    for name in ("And", "Or", "Xor"):
        yield case(f"{name}(a, b)", a=typed("bool", *ROWS), b=typed("bool", *ROWS))
    for dtype in ("float32", "float64", "int64", "uint8"):
        yield case("Where(c, a, b)", c=typed("bool", *ROWS), a=typed(dtype, *ROWS), b=typed(dtype, *ROWS))
    yield case("Where(c, a, b)", c=typed("bool", 128, 128), a=floats(12, 128, 128), b=-1e4)


def casts() -> Iterator[Case]:
    pairs = [("float32", to) for to in ("float16", "float64", "int32", "int64", "uint8", "bool")]
    pairs += [(source, "float32") for source in ("float16", "float64", "int32", "int64", "int16", "uint8")]
    pairs += [("bool", "float32"), ("bool", "int64"), ("int64", "bool"), ("int64", "int32")]
    pairs += [("int32", "int64"), ("uint8", "int64")]
    for source, target in pairs:
        code = helper.np_dtype_to_tensor_dtype(np.dtype(target))
        yield case(f"Cast<to = {code}>(x)", title=f"Cast to {target}", x=typed(source, *ROWS, low=0, high=99))
    yield case("CastLike(x, like)", x=typed("int8", *ROWS), like=1.0)
    for name in ("RandomNormalLike", "RandomUniformLike", "Bernoulli"):  # Only a bound can be compared.
        yield case(f"r = {name}(x) y = Less(r, top)", x=floats(*ROWS, low=0, high=1), top=100.0)
