"""Pillow gives the expected pixels."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import tercel as package
from support.command import DIGITS, error_of, on_terminal, save_model, tercel, tercel_json
from support.confined import confined
from support.recordings import (
    colour_model,
    echo_model,
    grainy_picture,
    output_of,
    save_picture,
    tinted_picture,
)

RGB = ("--channels", "rgb")
UNIT = ("--pixels", "0..1", *RGB)


def decoded(name, shape="1, H, W, 3", *options):
    return output_of(echo_model(shape, "uint8"), name, *RGB, *options)[0]


def upright_rgb(name):
    return ImageOps.exif_transpose(Image.open(name)).convert("RGB")


def png_bytes(width, height, depth, colour_type, rows, interlace=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlace)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def encoded(format, **options):
    grainy_picture().save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[("a.png", mode, {}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]],
        ("a.png", "P", {"transparency": 3}),
        ("a.png", "P", {"bits": 4}),
        ("a.png", "L", {"transparency": 100}),
        *[("a.jpg", "RGB", {"subsampling": subsampling}) for subsampling in [0, 1, 2]],
        ("a.JPEG", "RGB", {"progressive": True}),
        ("a.jpg", "RGB", {"keep_rgb": True, "subsampling": 0}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("really_png.jpg", "RGB", {"format": "PNG"}),
        ("no_extension", "RGB", {"format": "JPEG"}),
    ],
)
def test_kinds_of_file(name, mode, options):
    picture = grainy_picture().convert(mode)
    if mode in {"RGBA", "LA", "CMYK"}:
        picture = Image.merge(mode, [*picture.split()[:-1], grainy_picture(seed=1).convert("L")])
    save_picture(name, picture, **options)
    np.testing.assert_array_equal(decoded(name), upright_rgb(name))
    np.testing.assert_array_equal(decoded(name, "1, H, W, 1")[..., 0], upright_rgb(name).convert("L"))


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_sixteen_bits(colour_type, channels):
    levels = np.random.default_rng(0).integers(0, 65536, (5, 7, channels)).astype(">u2")
    Path("a.png").write_bytes(png_bytes(7, 5, 16, colour_type, [row.tobytes() for row in levels]))
    colours = levels[..., : 3 if channels > 2 else 1] >> 8
    np.testing.assert_array_equal(decoded("a.png"), np.broadcast_to(colours, (5, 7, 3)))


@pytest.mark.parametrize("depth", [2, 4])
def test_few_bits_of_grey(depth):
    Path("a.png").write_bytes(png_bytes(16 // depth, 2, depth, 0, [b"\x1b\xe4", b"\xff\x07"]))
    np.testing.assert_array_equal(decoded("a.png"), upright_rgb("a.png"))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.png", "L")])
def test_exif_orientation(orientation, name, mode):
    exif = Image.Exif()
    exif[0x0112], exif.endian = orientation, "<>"[orientation % 2]
    save_picture(name, grainy_picture(150, 70).convert(mode), exif=exif)
    np.testing.assert_array_equal(decoded(name), upright_rgb(name))


def test_exif_after_other_segments():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded("JPEG", exif=exif)
    xmp = b"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta/>"
    segments = [
        b"\xff" + kind + struct.pack(">H", len(xmp) + 2) + xmp
        for kind in (b"\xe1", b"\xe2", b"\xed", b"\xee", b"\xfe")
    ]
    for segment in segments:
        Path("a.jpg").write_bytes(content[:2] + segment + content[2:])
        np.testing.assert_array_equal(decoded("a.jpg"), upright_rgb("a.jpg"))


@pytest.mark.parametrize("name", ["bilinear", "bicubic", "lanczos", "nearest"])
@pytest.mark.parametrize("size", [(24, 24), (224, 160), (61, 9), (18, 47), (2, 2), (7, 130)])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_resizing(name, size, mode):
    picture = grainy_picture(60, 47).convert(mode)
    options = [] if name == "bilinear" else ["--resize", name]
    result = decoded(save_picture("a.png", picture), f"1, {size[1]}, {size[0]}, 3", *options)
    np.testing.assert_array_equal(result, picture.resize(size, getattr(Image, name.upper())).convert("RGB"))


@pytest.mark.parametrize(
    ("size", "share", "scaled", "corner"),
    [
        ((500, 375), 0.875, (341, 256), (58, 16)),
        ((100, 333), 1, (224, 745), (0, 260)),
        ((224, 224), 0.875, (256, 256), (16, 16)),
    ],
)
def test_cropping_as_torchvision_does(size, share, scaled, corner):
    picture = grainy_picture(*size)
    result = decoded(save_picture("a.png", picture), "1, 224, 224, 3", "--crop", share)
    (left, top), whole = corner, np.asarray(picture.resize(scaled, Image.BILINEAR))
    np.testing.assert_array_equal(result, whole[top : top + 224, left : left + 224])


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_resizing_on_each_instruction_set(mode):
    picture = grainy_picture().convert(mode)
    expected = np.asarray(picture.resize((37, 30), Image.LANCZOS).convert("RGB"), np.float32)[None]
    options = {"pixels": "0..255", "channels": "rgb", "resize": "lanczos"}
    result = package.compare(
        echo_model("1, 30, 37, 3"), {"y": expected}, save_picture("a.png", picture), **options
    )
    assert result["outputs"][0]["error"] == 0


def small_levels(mode="RGB"):
    picture = grainy_picture()
    save_picture("a.png", picture)
    return np.asarray(picture.convert(mode).resize((6, 4), Image.BILINEAR), np.float64)


@pytest.mark.parametrize(
    ("shape", "element", "mode", "arrange"),
    [
        ("N, 4, 6, 3", "float", "RGB", lambda x: x[None]),
        ("1, 3, 4, 6", "float16", "RGB", lambda x: x.transpose(2, 0, 1)[None]),
        ("3, 4, 6", "double", "RGB", lambda x: x.transpose(2, 0, 1)),
        ("4, 6, 3", "int32", "RGB", lambda x: x),
        ("1, 1, 3, 4, 6", "float", "RGB", lambda x: x.transpose(2, 0, 1)[None, None]),
        ("N, 1, 4, 6", "float", "L", lambda x: x[None, None]),
        ("N, 4, 6, 1", "float", "L", lambda x: x[None, ..., None]),
        ("N, 4, 6", "float", "L", lambda x: x[None]),
    ],
)
def test_layouts_and_types(shape, element, mode, arrange):
    expected = arrange(small_levels(mode))
    result = output_of(echo_model(shape, element), "a.png", "--pixels", "0..255", *RGB)
    np.testing.assert_array_equal(result, expected, strict=False)
    assert result.shape == expected.shape


def test_a_flat_input_takes_a_picture_of_its_size():
    picture = grainy_picture(6, 4)
    name, grey = save_picture("a.png", picture), picture.convert("L")
    np.testing.assert_array_equal(output_of(echo_model("N, 24", "uint8"), name)[0], np.ravel(grey))
    assert "6 x 4 pixels, but the model takes 25" in error_of("run", echo_model("N, 25", "uint8"), "-i", name)
    assert "--layout" in error_of("run", echo_model("N, 72", "uint8"), "-i", name, *RGB)
    planes = output_of("model.onnx", name, *RGB, "--layout", "channels-first")
    np.testing.assert_array_equal(planes[0], np.transpose(picture, (2, 0, 1)).ravel())


@pytest.mark.parametrize(
    ("options", "metadata", "scale"),
    [
        (UNIT, {}, lambda x: x / 255),
        (["--pixels", "-1..1", "--channels", "BGR"], {}, lambda x: x[..., ::-1] / 127.5 - 1),
        (["--pixels", "16..0", *RGB], {}, lambda x: 16 - x * 16 / 255),
        (["--pixels", "imagenet"], {}, lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        (
            ["--pixels", "caffe"],
            {"tercel.preprocessing.channels": "rgb"},
            lambda x: x[..., ::-1] - [103.939, 116.779, 123.68],
        ),
        (["--mean", "100,110,120", "--std", "50", *RGB], {}, lambda x: (x - [100, 110, 120]) / 50),
        (["--mean", "0.5", "--std", "0.25", *UNIT], {}, lambda x: (x / 255 - 0.5) / 0.25),
        (["--std", "255", *RGB], {"tercel.preprocessing.pixels": "0..1"}, lambda x: x / 255),
        (
            [],
            {"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "NominalRange_0_255"},
            lambda x: x[..., ::-1],
        ),
        (
            RGB,
            {"Image.BitmapPixelFormat": "Bgr8", "image.nominalpixelrange": "normalized_1_1"},
            lambda x: x / 127.5 - 1,
        ),
        (
            RGB,
            {"tercel.expected_mean.x": "1,2,3", "tercel.expected_std.x": "4"},
            lambda x: (x - [1, 2, 3]) / 4,
        ),
        (
            ["--std", "4", *RGB],
            {"tercel.expected_mean.x": "0", "tercel.expected_std.x": "4"},
            lambda x: x / 4,
        ),
    ],
)
def test_scaling_comes_from_options_or_metadata_and_is_stored(options, metadata, scale):
    expected = scale(small_levels())
    model = echo_model("N, 4, 6, 3", **metadata)
    np.testing.assert_allclose(output_of(model, "a.png", *options)[0], expected, atol=1e-5)
    tercel("convert", model, "stored.onnxtxt", *options)
    np.testing.assert_allclose(output_of("stored.onnxtxt", "a.png")[0], expected, atol=1e-5)


def test_it_asks_for_what_nothing_says():
    run = ["run", echo_model("N, 3, 4, 6"), "-i", save_picture("a.png", grainy_picture())]
    message = error_of(*run)
    assert all(f"--pixels {each}" in message for each in ["0..1", "-1..1", "0..255", "imagenet", "caffe"])
    assert "--channels bgr" in message
    assert "--pixels" not in error_of(*run, "--pixels", "0..1")
    assert "--channels" not in error_of(*run, *RGB)
    assert "--pixels 0..255" in error_of(*run, *RGB, "--std", 1)
    assert "seem meant for 0 to 1" in error_of(*run, *RGB, "--mean", "0.485,0.456,0.406", "--std", "0.229")
    assert "0..1" in error_of(*run, "--pixels", "1..1", status=2)
    assert "--layout" in error_of("run", echo_model("N, 3, 5, 3"), *run[2:], *UNIT)
    assert "1 or 3 channels" in error_of("run", echo_model("N, 4, 5, 6"), *run[2:], *UNIT)
    assert "is for 3 channels" in error_of("run", echo_model("N, 1, 5, 6"), *run[2:], "--pixels", "imagenet")
    assert "cannot hold" in error_of("run", echo_model("N, 3, 5, 6", "uint8"), *run[2:], *UNIT)
    stored = echo_model("N, 3, 5, 6", **{"tercel.preprocessing.pixels": "bright"})
    assert "'tercel.preprocessing.pixels': expected" in error_of("run", stored, *run[2:])


@pytest.mark.parametrize(
    ("element", "quantization", "pixels", "stored"),
    [
        ("int8", (1 / 255, -128), "0..1", lambda x: x - 128),
        ("uint8", (1 / 128, 128), "-1..1", lambda x: x),
        ("int8", (0.02, -10), "-1..1", lambda x: np.rint((x / 127.5 - 1) / np.float32(0.02)) - 10),
        ("int16", (1 / 32768, 0), "0..1", lambda x: np.minimum(np.rint(x / 255 * 32768), 32767)),
    ],
)
def test_a_quantised_input(element, quantization, pixels, stored):
    expected = stored(small_levels())
    model = echo_model("1, 4, 6, 3", element, **{"tercel.quantization.x": "{},{}".format(*quantization)})
    np.testing.assert_array_equal(output_of(model, "a.png", "--pixels", pixels, *RGB)[0], expected)
    assert "is quantised for values from" in error_of("run", model, "-i", "a.png", *RGB)
    assert "would be from 0 to 255" in error_of("run", model, "-i", "a.png", *RGB, "--pixels", "0..255")


def test_run_names_each_picture():
    names = [
        save_picture(f"photos/{name}", tinted_picture(i))
        for i, name in enumerate(["r.jpg", "g.png", "b.png"])
    ]
    result = tercel_json("run", colour_model(), *UNIT, "--top", 1, "-i", *names)
    assert result["samples"] == names
    assert [each[0]["label"] for each in result["outputs"][0]["top"]] == ["red", "green", "blue"]
    lines = tercel("run", "model.onnx", *UNIT, "-i", "photos").stdout.splitlines()
    assert [line.split()[::2] for line in lines[-3:]] == [
        ["photos/b.png", "blue"],
        ["photos/g.png", "green"],
        ["photos/r.jpg", "red"],
    ]
    assert tercel_json("bench", "model.onnx", *UNIT, "-i", names[0])["inputs"][0]["shape"] == [1, 3, 8, 8]


def test_a_picture_beside_another_input():
    expected = small_levels() * 2
    model = save_model("g (float[1, 4, 6, 3] x, float gain) => (y) { y = Mul (x, gain) }")
    np.save("gain.npy", np.float32(2))
    np.testing.assert_array_equal(
        output_of(model, "a.png", "gain.npy", "--pixels", "0..255", *RGB)[0], expected
    )


def test_the_readme_s_first_example():
    (output,) = tercel_json("run", DIGITS, "-i", DIGITS.with_name("seven.png"), "--top", 1)["outputs"]
    assert output["top"][0][0]["label"] == "seven"


@pytest.fixture
def photos():
    """Of each colour's 20, the first has another colour."""
    for channel, label in enumerate(["red", "green", "blue"]):
        for i in range(20):
            picture = tinted_picture((channel + (i == 0)) % 3, i, (20 + i, 14))
            save_picture(f"photos/{label}/{i}.{'png' if i % 2 else 'JPG'}", picture)
    return "photos"


@pytest.mark.parametrize("shape", ["N, 3, 8, 8", "N, 3, H, W", "N, 3, 8, W"])
@pytest.mark.parametrize("threads", [1, 3])
def test_eval(photos, shape, threads):
    result = tercel_json("eval", colour_model(shape), photos, *UNIT, "--threads", threads)
    assert result["confusion"] == [[19, 1, 0], [0, 19, 1], [1, 0, 19]]
    assert {(each["file"], each["line"]) for each in result["worst"]} == {
        (f"photos/{label}/0.JPG", None) for label in ["red", "green", "blue"]
    }


def test_quantize_and_compare_take_pictures_and_keep_their_scaling(photos):
    for scaling in (UNIT, ["--std", "255", *RGB]):
        result = tercel_json("quantize", colour_model(), photos, "-o", "int8.onnx", *scaling)
        assert result["calibration_rows"] + result["judged_rows"] == 60
        assert result["before"]["accuracy"] > 0.85
        assert tercel_json("eval", "int8.onnx", photos)["correct"] == 57
    assert tercel_json("inspect", "int8.onnx")["preprocessing"] == {"channels": "rgb"}
    tercel("convert", "model.onnx", "float.onnx", *scaling)
    assert tercel_json("compare", "float.onnx", "int8.onnx", photos)["outputs"][0]["error"] < 0.05


def test_serial_numbers_are_no_classes():
    for i in range(3):
        save_picture(f"photos/{i}.png", tinted_picture(i))
    assert "'0' is not one of the labels" in error_of("eval", colour_model(), "photos", *UNIT)
    assert "no two files have one label" in error_of("eval", colour_model(labels=()), "photos", *UNIT)
    for i in range(3, 40):
        save_picture(f"photos/{i}.png", tinted_picture(i % 3, i))
    result = tercel("quantize", "model.onnx", "photos", "-o", "int8.onnx", *UNIT)
    assert "not taken as answers" in result.stderr


def test_from_python(photos):
    result = package.evaluate(
        colour_model(), photos, pixels="0..1", channels="rgb", resize="bicubic", crop=0.9
    )
    assert result["correct"] == 57
    with pytest.raises(ValueError, match="resize: expected nearest"):
        package.evaluate("model.onnx", photos, resize="box")


def test_progress_shows_on_a_terminal(photos):
    assert "%  " in on_terminal("eval", colour_model(), photos, *UNIT).partition("Result")[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html>\n<title>404</title>", "an HTML or XML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"1,2,3\n", "not a JPEG or PNG picture"),
        (encoded("GIF"), "a GIF picture"),
        (encoded("WEBP"), "a WebP picture"),
        (encoded("JPEG")[:900], "Premature end"),
        (encoded("JPEG")[:100], "JPEG picture cannot be decoded"),
        (encoded("PNG")[:2000], "PNG picture cannot be decoded"),
        (encoded("PNG")[:2000] + b"?" + encoded("PNG")[2001:], "PNG picture cannot be decoded"),
    ],
    ids=range(10),
)
def test_a_file_that_is_no_picture_gets_one_error(content, cause):
    for i, label in enumerate(["red", "green", "blue"]):
        save_picture(f"photos/{label}/a.png", tinted_picture(i))
    Path("photos/green/b.jpg").write_bytes(content)
    (line,) = error_of("eval", colour_model(), "photos", *UNIT).splitlines()
    assert line.startswith("error: photos/green/b.jpg: ")
    assert cause in line
    result = tercel_json("eval", "model.onnx", "photos", *UNIT, "--skip-bad-rows")
    assert (result["correct"], result["skipped"]) == (3, 1)


def test_spare_bytes_in_a_jpeg_do_no_harm():
    content = encoded("JPEG")
    Path("a.jpg").write_bytes(content.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1) + b"trailer")
    np.testing.assert_array_equal(decoded("a.jpg"), upright_rgb("a.jpg"))


def test_a_huge_picture_is_refused_before_it_is_decoded():
    model = echo_model("1, 4, 6, 3", "uint8")
    small = encoded("JPEG")
    size = small.index(b"\xff\xc0") + 5
    for content in [
        png_bytes(50_000, 50_000, 8, 2, []),
        png_bytes(1, 100_000, 8, 2, []),
        small[:size] + struct.pack(">HH", 60_000, 60_000) + small[size + 4 :],
    ]:
        Path("a.png").write_bytes(content)
        assert "the limits are 128 megapixels" in confined("run", model, "-i", "a.png", *RGB, status=1)
    wide = echo_model("1, 4, 1000000000, 3", "uint8", "wide.onnx")
    assert "input 'x' is" in confined("run", wide, "-i", "a.png", *RGB, status=1)
    with open("a.png", "ab") as file:
        file.truncate(3 << 30)
    assert "the limit for a picture is 512 MiB" in confined("run", model, "-i", "a.png", *RGB, status=1)
