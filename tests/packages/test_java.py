"""The jar, as an application gets it. `make test-java` builds it, and runs the tests of its API first."""

import re
import shutil
import struct
import zipfile

import numpy as np
import onnxruntime
import pytest

from support.command import DIGITS
from support.outside import examples_in, run_outside
from support.paths import BUILD_DIR, ROOT

VERSION = re.search(r"project\(tercel VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
JAR = BUILD_DIR / "java" / f"tercel-{VERSION}.jar"
LIBRARY = "libtercel_jni.so"
CLASSIFY, REUSE = examples_in("java.md", "java")
# As much of Android as the example of docs/android.md needs. Its asset starts at byte 3 of the package.
ANDROID = [
    """package android.content.res;
    public class AssetManager {
      public AssetFileDescriptor openFd(String name) throws java.io.IOException {
        return new AssetFileDescriptor();
      }
    }""",
    """package android.content.res;
    public class AssetFileDescriptor implements java.io.Closeable {
      private final java.io.RandomAccessFile file = new java.io.RandomAccessFile("app.apk", "r");
      private final long length = file.length() - 5;
      AssetFileDescriptor() throws java.io.IOException {}
      public java.io.FileDescriptor getFileDescriptor() throws java.io.IOException { return file.getFD(); }
      public long getStartOffset() { return 3; }
      public long getLength() { return length; }
      public void close() throws java.io.IOException { file.close(); }
    }""",
    CLASSIFY.replace("Classify", "App")
    .replace("args) {", "args) throws Exception {")
    .replace("new Session(", "Models.load(new android.content.res.AssetManager(), "),
]

pytestmark = pytest.mark.skipif(not any(JAR.parent.glob("*.jar")), reason="needs the jar: run make test-java")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A folder with the jar, the digits and all the examples, compiled."""
    folder = tmp_path_factory.mktemp("java")
    shutil.copy(JAR, folder / "tercel.jar")
    for name in ("digits.onnx", "held_out.csv", "Digits.java"):
        shutil.copy(DIGITS.with_name(name), folder)
    shutil.copy(DIGITS.parents[1] / "chat/Generate.java", folder)
    for source in (CLASSIFY, REUSE, *examples_in("android.md", "java"), *ANDROID):
        (folder / re.search(r"public class (\w+)", source)[1]).with_suffix(".java").write_text(source)
    flags = ["--release", "8", "-Xlint:all,-options", "-Werror"]
    run_outside("javac", *flags, "-cp", "tercel.jar", "-d", ".", *folder.glob("*.java"), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def library(app):
    with zipfile.ZipFile(JAR) as jar:
        jar.extractall(app / "unpacked")
    return next((app / "unpacked").rglob(LIBRARY))


def java(app, *arguments, jar="tercel.jar", **options):
    flags = ["-Xcheck:jni", "-XX:+IgnoreUnrecognizedVMOptions", "--enable-native-access=ALL-UNNAMED"]
    return run_outside("java", *flags, "-cp", f"{jar}:.", *arguments, cwd=app, **options)


def oracle(pixels):
    return onnxruntime.InferenceSession(DIGITS).run(None, {"image": np.float32(pixels).reshape(-1, 8, 8)})[0]


def test_a_program_with_only_the_jar_classifies_the_digits(app, tmp_path):
    rows = np.loadtxt(app / "held_out.csv", delimiter=",", skiprows=1)
    guesses = oracle(rows[:, 1:]).argmax(-1)
    names = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
    log = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": app / "linker"}
    printed = java(app, f"-Djava.io.tmpdir={tmp_path}", "Digits", "digits.onnx", "held_out.csv", **log)
    assert printed.splitlines() == [*names[guesses], f"{(guesses == rows[:, 0]).sum()} of 200 are right"]

    loaded = re.findall(r"calling init: (.*)", "".join(path.read_text() for path in app.glob("linker.*")))
    ours = [path for path in loaded if re.search(r"/lib(tercel|fmt|hwy)", path)]
    assert ours
    assert all(path.startswith(str(tmp_path)) for path in ours), ours
    assert list(tmp_path.iterdir()) == []


def test_the_examples_of_the_pages(app):
    assert java(app, "Classify") == "seven\n"

    best, *steps, whole = java(app, "Reuse").splitlines()
    assert best.endswith(f"at {np.argsort(-oracle(np.tile(np.eye(8)[4] * 16, 8))[0])[:3].tolist()}")
    assert steps
    assert whole.endswith("the median of 100 runs")

    (app / "app.apk").write_bytes(b"PK\0" + DIGITS.read_bytes() + b"PK")
    assert java(app, "App") == "seven\n"


def test_the_library_may_come_from_elsewhere(app, library):
    with zipfile.ZipFile(JAR) as whole, zipfile.ZipFile(app / "bare.jar", "w") as bare:
        for name in whole.namelist():
            if name.endswith(".class"):
                bare.writestr(name, whole.read(name))
    assert java(app, f"-Dtercel.library={library}", "Classify", jar="bare.jar") == "seven\n"
    on_path = f"-Djava.library.path={library.parent}"
    assert java(app, on_path, "Classify", jar="bare.jar") == "seven\n"
    assert (
        java(app, on_path, "-Dtercel.tmpdir=none", "Classify", status=1).count("-Dtercel.tmpdir=FOLDER") == 1
    )
    assert "-Dtercel.library=FILE" in java(app, "Classify", jar="bare.jar", status=1)
    assert "must name the file" in java(app, "-Dtercel.library=missing.so", "Classify", status=1)


def test_a_library_of_another_version_is_refused(app, library):
    other = re.sub(r"\d", "9", VERSION)
    changed = library.with_name("libother.so")
    changed.write_bytes(library.read_bytes().replace(f"{VERSION}\0".encode(), f"{other}\0".encode()))
    printed = java(app, f"-Dtercel.library={changed}", "Classify", status=1)
    assert f"jar is version {VERSION}, but its native library is {other}" in printed


def test_the_library_is_aligned_stripped_and_self_contained(library):
    elf = run_outside("readelf", "-lSdW", library, cwd=library.parent)
    alignments = [int(line.split()[-1], 16) for line in elf.splitlines() if line.startswith("  LOAD")]
    assert min(alignments) >= 16384
    assert ".symtab" not in elf
    assert re.findall(r"Library r\w*path: \[(.*)\]", elf) == ["$ORIGIN"]
    needed = re.findall(r"Shared library: \[(.*)\]", elf)
    outside = {name.split(".")[0] for name in needed if not library.with_name(name).exists()}
    assert {name for name in outside if not name.startswith("ld-")} <= {
        "libc",
        "libm",
        "libgcc_s",
        "libstdc++",
    }
    exported = run_outside("nm", "-Dj", "--defined-only", library, cwd=library.parent).split()
    assert {name.rpartition("_")[0] for name in exported} == {"Java_tercel_Native"}


def test_the_jar_is_java_8_and_keeps_what_jni_names():
    with zipfile.ZipFile(JAR) as jar:
        classes = [jar.read(name) for name in jar.namelist() if name.endswith(".class")]
        rules = jar.read("META-INF/proguard/tercel.pro").decode()
    assert {struct.unpack_from(">H", code, 6) for code in classes} == {(52,)}
    source = (ROOT / "bindings/java/jni/java_vm.cpp").read_text()
    assert set(re.findall(r'GetFieldID\(tensor, "(\w+)"', source)) <= set(re.findall(r"(\w+);", rules))
    assert set(re.findall(r'"tercel/(\w+)"', source)) == set(re.findall(r"-keep\b.* tercel\.(\w+)", rules))


def test_the_build_refuses_what_android_lacks(tmp_path):
    project = tmp_path / "bindings" / "java"
    (project / "src/main/java").mkdir(parents=True)
    shutil.copy(ROOT / "bindings/java/pom.xml", project)
    (project / "src/main/java/Modern.java").write_text(
        "class Modern { void use(java.io.File file, java.nio.ByteBuffer b) { file.toPath(); b.flip(); } }"
    )
    # For Java 9 and later, javac picks the flip() that returns a ByteBuffer.
    printed = run_outside(
        "mvn", "-B", "-o", "-q", "-Dmaven.compiler.release=11", "process-classes", cwd=project, status=1
    )
    assert "Undefined reference: java.nio.file.Path java.io.File.toPath()" in printed
    assert "Undefined reference: java.nio.ByteBuffer java.nio.ByteBuffer.flip()" in printed
