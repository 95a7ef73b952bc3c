"""What only the aarch64 build can show. `make test-arm` runs these, and the operator tests with them."""

import re
import subprocess

import pytest

from support.paths import BUILD_DIR, RUNNER
from tercel import _core

pytestmark = pytest.mark.skipif(not RUNNER, reason="needs the aarch64 build: run `make test-arm`")

LIBRARY = BUILD_DIR / "src" / "libtercel.a"


def binutils(tool, *arguments):
    return subprocess.check_output([f"aarch64-linux-gnu-{tool}", "--demangle", *arguments], text=True)


@pytest.fixture(scope="module")
def kernels():
    """The instructions of each function in the kernels."""
    listing = binutils("objdump", "-d", "--no-show-raw-insn", *BUILD_DIR.glob("src/**/kernels/**/*.o"))
    functions = re.findall(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE)
    return [(name, re.findall(r"^ *[0-9a-f]+:\t(.*)", body, re.MULTILINE)) for name, body in functions]


def test_the_kernels_run_on_neon():
    assert _core.simd_targets() == ["NEON"]


def test_neon_does_not_depend_on_aes(kernels):
    """A Raspberry Pi 4 lacks it. Every CPU that qemu offers has it, so this reads the code instead."""
    used = {instruction.split()[0] for _, instructions in kernels for instruction in instructions}
    assert "fmla" in used
    assert [name for name in used if name.startswith(("aes", "sha1", "sha2", "pmull"))] == []
    # Highway's library would ask the CPU, and then deny NEON.
    assert "hwy::" not in binutils("nm", "--undefined-only", LIBRARY)


def test_the_gemm_tiles_stay_in_registers(kernels):
    tiles = [(name, instructions) for name, instructions in kernels if "multiply_strip<" in name]
    assert any("<8, 2>" in name for name, _ in tiles)
    for name, instructions in tiles:
        # The stretches without a branch that multiply are the inner loops.
        stretches = re.split(r"(?m)^(?:b|b\.\w+|[ct]bn?z)\t.*$", "\n".join(instructions))
        loops = [stretch for stretch in stretches if "fmla" in stretch]
        assert loops, name
        assert [spill for loop in loops for spill in re.findall(r"st[rp]\t[qds]\d.*\[sp.*", loop)] == [], name
