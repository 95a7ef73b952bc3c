import re
import shutil

import pytest

from support.outside import run_outside
from support.paths import BUILD_DIR


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_deb_holds_a_working_installation(project):
    run_outside("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", project, cwd=project)
    (package,) = project.glob("tercel_*_*.deb")
    depends = run_outside("dpkg-deb", "--field", package, "Depends", cwd=project)
    assert {"libc", "libstdc", "libfmt", "libhwy", "libsqlite", "libzip"} <= set(
        re.findall("lib[a-z]+", depends)
    )
    assert "-dev" not in depends

    run_outside("dpkg-deb", "--raw-extract", package, "root", cwd=project)
    assert "ldconfig" in (project / "root/DEBIAN/postinst").read_text()
    usr = project / "root/usr"
    for pattern in [
        "include/tercel/tercel.h",
        "include/tercel/session.h",
        "lib/**/libtercel.so",
        "lib/**/libtercel.a",
        "lib/**/libtercel_toolkit.a",
        "lib/**/cmake/tercel/tercel-config-version.cmake",
        "lib/**/pkgconfig/tercel.pc",
        "share/bash-completion/completions/tercel",
        "share/doc/tercel/copyright",
        "share/fish/vendor_completions.d/tercel.fish",
        "share/zsh/vendor-completions/_tercel",
    ]:
        assert any(path.stat().st_size > 0 for path in usr.glob(pattern)), pattern
    assert "Softmax" in run_outside(usr / "bin/tercel", "inspect", "digits.onnx", cwd=project)
