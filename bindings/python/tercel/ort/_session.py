from __future__ import annotations

import contextlib
import copy
import dataclasses
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from tercel._arguments import wrong_type
from tercel._core import Session, ValueSpec
from tercel._errors import CancelledError, Error
from tercel.ort._binding import IOBinding, OrtValue
from tercel.ort._errors import InvalidArgument, TerminatedError, refuse, translated
from tercel.ort._options import RunOptions, SessionOptions, allows_newer_opset, settings_not_followed

if TYPE_CHECKING:
    from tercel._core import _Model

_CPU = "CPUExecutionProvider"
_Options: TypeAlias = Mapping[str, Any]
_Providers: TypeAlias = Sequence[str | tuple[str, _Options]]


def get_available_providers() -> list[str]:
    return [_CPU]


@dataclasses.dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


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
        raise InvalidArgument("'providers' and 'provider_options' must have the same length")
    names = [provider[0] if isinstance(provider, tuple) else provider for provider in given]
    # In ONNX Runtime's words, which programs filter by.
    return [
        f"Specified provider '{name}' is not in available provider names.Available providers: '{_CPU}'"
        for name in names
        if name != _CPU
    ]


def _warn_of_each(remarks: list[str]) -> None:
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)


class InferenceSession:
    """A `tercel.Session` with the methods of ONNX Runtime's class."""

    _model_path: str | None = None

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
        _warn_of_each([f"Tercel ignores SessionOptions.{name}" for name in settings_not_followed(options)])
        _warn_of_each(_provider_warnings(providers, provider_options))
        self._options = options
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model_path = os.fsdecode(path_or_bytes)
        try:
            threads = max(options.intra_op_num_threads, 0)
            self._session = Session(path_or_bytes, threads, allow_newer_opset=allows_newer_opset(options))
        except Error as error:
            raise translated(error) from None

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        while True:
            try:
                if run_options is None:
                    return self._session.run(output_names, input_feed)
                return self._run_with(run_options, output_names, input_feed)
            except Error as error:
                # A cancel was meant for another thread's run, and so this one starts again.
                if type(error) is not CancelledError:
                    raise translated(error) from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value._value for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feed, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._targets:
            raise InvalidArgument("no output is bound; call bind_output first")
        feed = {name: value._value for name, value in iobinding._inputs.items()}
        iobinding._take_results(self.run(list(iobinding._targets), feed, run_options))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback` with the results, `user_data`, and an error's text or ""."""

        def work(feed: Mapping[str, Any]) -> None:
            try:
                results, fault = self.run(output_names, feed, run_options), ""
            except Error as error:
                results, fault = [], str(error)
            callback(results, user_data, fault)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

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
        raise TerminatedError("the run was ended by RunOptions.terminate")

    def _described(self, specs: list[ValueSpec]) -> list[NodeArg]:
        sizes: dict[Any, int] = dict(each for each in self._options._overrides if isinstance(each, tuple))
        return [
            NodeArg(each.name, each.type, [sizes.get(axis, axis) for axis in each.shape]) for each in specs
        ]

    def get_inputs(self) -> list[NodeArg]:
        return self._described(self._session.get_inputs())

    def get_outputs(self) -> list[NodeArg]:
        return self._described(self._session.get_outputs())

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._described(self._session._inputs_with_defaults())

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

    def end_profiling(self) -> str:
        """No file is written: see `tercel.profile`."""
        return ""

    def __getattr__(self, name: str) -> NoReturn:
        refuse("InferenceSession", name)
