"""Makes `import onnxruntime` give the stand-in."""

import importlib
import importlib.metadata
import pkgutil
import sys
import warnings
from pathlib import Path
from typing import Any

from tercel.ort import capi
from tercel.ort.capi.build_and_package_info import __version__, package_name


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return (
            f"Metadata-Version: 2.1\nName: {package_name}\nVersion: {__version__}\n"
            if filename == "METADATA"
            else None
        )

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path


class _DistributionFinder(importlib.metadata.DistributionFinder):
    """Some programs ask the package's metadata whether it is installed."""

    def find_spec(self, *_: object, **__: object) -> None:
        return None

    def find_distributions(self, context: Any = None) -> list[importlib.metadata.Distribution]:
        return [_Distribution()] if getattr(context, "name", None) == package_name else []


def install() -> None:
    """From here on, `import onnxruntime` gives `tercel.ort`, whether or not ONNX Runtime is installed."""
    ours = sys.modules["tercel.ort"]
    if sys.modules.get(package_name) is ours:
        return
    if sys.modules.get(package_name) is not None:
        warnings.warn(
            "ONNX Runtime is already imported, and what has imported it keeps it; call install() earlier",
            stacklevel=2,
        )
    for name in [name for name in sys.modules if name.partition(".")[0] == package_name]:
        del sys.modules[name]
    # Were these left to be found by their new names, each would be loaded a second time.
    for suffix in ("", ".capi", *(f".capi.{each.name}" for each in pkgutil.iter_modules(capi.__path__))):
        sys.modules[package_name + suffix] = importlib.import_module(ours.__name__ + suffix)
    sys.meta_path.insert(0, _DistributionFinder())
