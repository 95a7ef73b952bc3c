from __future__ import annotations

import contextlib
import copy
import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from tercel._arguments import wrong_type
from tercel._core import Session, ValueSpec
from tercel._errors import CancelledError, InvalidArgumentError
from tercel.ort._options import (
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    allows_newer_opset,
    refuse,
    settings_not_followed,
)

if TYPE_CHECKING:
    from tercel._core import _Model

_CPU = "CPUExecutionProvider"
_Options: TypeAlias = Mapping[str, Any]
_Providers: TypeAlias = Sequence[str | tuple[str, _Options]]


def get_available_providers() -> list[str]:
    return [_CPU]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _provider_warnings(providers: _Providers | None, options: Sequence[_Options] | None) -> list[str]:
    if isinstance(providers, str):
        raise wrong_type("providers", "a list", providers)
    given = list(providers or [])
    if options and given and len(options) != len(given):
        raise InvalidArgumentError("'providers' and 'provider_options' must have the same length")
    remarks = []
    for position, provider in enumerate(given):
        name, own = (
            provider if isinstance(provider, tuple) else (provider, options[position] if options else {})
        )
        if name == _CPU:
            remarks += [f"Tercel ignores the provider option '{key}'" for key in own]
        else:
            # In ONNX Runtime's words, which programs filter by.
            remarks.append(
                f"Specified provider '{name}' is not in available provider names."
                f"Available providers: '{_CPU}'"
            )
    return remarks


def _warn_of_each(remarks: list[str]) -> None:
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)


class InferenceSession:
    """A `tercel.Session` with the methods of ONNX Runtime's class."""

    def __init__(
        self,
        path_or_bytes: _Model,
        sess_options: SessionOptions | None = None,
        providers: _Providers | None = None,
        provider_options: Sequence[_Options] | None = None,
        **kwargs: Any,
    ) -> None:
        options = SessionOptions() if sess_options is None else sess_options
        if not isinstance(options, SessionOptions):
            raise wrong_type("sess_options", "a tercel.ort.SessionOptions", options)
        ignored = settings_not_followed(options) + [f"the argument '{name}'" for name in kwargs]
        _warn_of_each([f"Tercel ignores {setting}" for setting in ignored])
        _warn_of_each(_provider_warnings(providers, provider_options))
        self._options = options
        self._session = Session(
            path_or_bytes,
            threads=options.intra_op_num_threads,
            optimize=options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL,
            allow_newer_opset=allows_newer_opset(options),
        )

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        if run_options is not None:
            return self._run_with(run_options, output_names, input_feed)
        while True:
            try:
                return self._session.run(output_names, input_feed)
            except CancelledError:
                continue  # That was meant for another thread's run, and so this one starts again.

    def _run_with(
        self, options: RunOptions, names: Sequence[str] | None, feed: Mapping[str, Any]
    ) -> list[Any]:
        if not isinstance(options, RunOptions):
            raise wrong_type("run_options", "a tercel.ort.RunOptions", options)
        options._running.append(self._session)
        try:
            while not options.terminate:
                with contextlib.suppress(CancelledError):
                    return self._session.run(names, feed)
        finally:
            options._running.remove(self._session)
        raise CancelledError("the run was ended by RunOptions.terminate")

    def get_inputs(self) -> list[ValueSpec]:
        return self._session.get_inputs()

    def get_outputs(self) -> list[ValueSpec]:
        return self._session.get_outputs()

    def get_overridable_initializers(self) -> list[ValueSpec]:
        return self._session._inputs_with_defaults()

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**copy.deepcopy(self._session._metadata()))

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_CPU: {}}

    def set_providers(
        self, providers: _Providers | None = None, provider_options: Sequence[_Options] | None = None
    ) -> None:
        _warn_of_each(_provider_warnings(providers, provider_options))

    def disable_fallback(self) -> None:
        """There is one provider, and so nothing to fall back on."""

    enable_fallback = disable_fallback

    def __getattr__(self, name: str) -> NoReturn:
        refuse("InferenceSession", name)
