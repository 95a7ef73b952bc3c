"""Races the 4-bit SmolLM2 and Whisper-tiny, each engine in a process of its own."""

import argparse
import json
import math
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import llama_cpp
from engines import ONNX_RUNTIME, TERCEL, quiet_onnx_runtime
from paths import MODELS_DIR, PYTHON_DIR, TESTS_DIR

sys.path.insert(0, str(TESTS_DIR))
sys.path.insert(0, str(PYTHON_DIR))
from support import language_models

GENAI = "ONNX Runtime's generator"
LLAMA_CPP = "llama.cpp, Q4_0"
PROMPT, NEW = 128, 64
FEATURES = MODELS_DIR / "spoken_sentence.npy"
SENTENCE = "The little falcon hangs in the wind above the field, and then it drops into the long grass."

Figures = dict[str, float]


def session_of(engine: str, path: object, threads: int) -> Any:
    if engine == TERCEL:
        import tercel

        return tercel.Session(str(path), threads=threads)
    onnxruntime = quiet_onnx_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(str(path), options)


def stream_of(engine: str, session: Any, heads: int) -> Any:
    return session.stream() if engine == TERCEL else language_models.FedByHand(session, heads=heads)


def load_generator(engine: str, threads: int) -> Callable[[list[int]], Iterator[object]]:
    """Gives a function that yields once for each new token after a prompt."""
    folder = language_models.smollm2("int4")
    if engine != GENAI:
        session = session_of(engine, folder / "model.onnx", threads)
        return lambda ids: language_models.greedy(stream_of(engine, session, 3), [ids])
    import onnxruntime_genai as genai

    config = genai.Config(str(folder))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    model = genai.Model(config)

    def generate(ids: list[int]) -> Iterator[object]:
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(
            do_sample=False, min_length=PROMPT + NEW + 1, max_length=PROMPT + NEW + 2
        )
        generator = genai.Generator(model, parameters)
        generator.append_tokens(ids)
        while True:
            yield generator.generate_next_token()

    return generate


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_for(tokens: Iterator[object], count: int) -> float:
    return seconds_of(lambda: sum(1 for _ in islice(tokens, count)))


def prompt_of(length: int) -> list[int]:
    return [int(token) for token in np.random.default_rng(0).integers(100, 40_000, length)]


def time_generation(engine: str, threads: int) -> Figures:
    generate = load_generator(engine, threads)
    runs = []
    for _ in range(4):
        tokens = generate(prompt_of(PROMPT))
        runs.append((PROMPT / seconds_for(tokens, 1), NEW / seconds_for(tokens, NEW)))
    reads, writes = np.median(runs[1:], axis=0)
    return {"reads": reads, "writes": writes}


def time_transcription(engine: str, threads: int) -> Figures:
    encoder, decoder = (session_of(engine, path, threads) for path in language_models.whisper())
    features = np.load(FEATURES)
    runs = [
        seconds_of(lambda: language_models.transcribe(encoder, stream_of(engine, decoder, 6), features))
        for _ in range(3)
    ]
    return {"seconds": median(runs[1:])}


def output_and_peak(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> tuple[str, float]:
    """What a process prints, and its peak of resident megabytes."""
    # GNU time is a small parent. A child's peak starts at its parent's.
    timed = ["/usr/bin/time", "--format", "%M", *command]
    finished = subprocess.run(timed, env=environment, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(finished.stderr)
    return finished.stdout, int(finished.stderr.split()[-1]) * 1024 / 1e6


def measure(part: str, engine: str, threads: int) -> Figures:
    if engine == LLAMA_CPP:
        model = llama_cpp.four_bit_model(Path(language_models.checkpoint()))
        reads, peak = output_and_peak(llama_cpp.command(model, threads, PROMPT, 0, 0))
        writes, _ = output_and_peak(llama_cpp.command(model, threads, 0, NEW, PROMPT))
        speeds = map(llama_cpp.tokens_per_second, (reads, writes))
        return dict(zip(("reads", "writes"), speeds, strict=True)) | {"memory": peak}
    environment = language_models.genai_environment() if engine == GENAI else None
    command = [sys.executable, __file__, "--one", part, engine, str(threads)]
    printed, peak = output_and_peak(command, environment)
    figures: Figures = json.loads(printed)
    return figures | {"memory": peak}


def race(part: str, engines: Sequence[str], threads: int, rounds: int) -> dict[str, Figures]:
    samples: dict[str, list[Figures]] = defaultdict(list)
    for engine in list(engines) * rounds:
        samples[engine].append(measure(part, engine, threads))
    return {
        engine: {name: median(each[name] for each in runs) for name in runs[0]}
        for engine, runs in samples.items()
    }


def bytes_per_second(count: int, threads: int) -> float:
    """How fast NumPy reads this many bytes again and again, as generation reads its weights."""
    parts = np.array_split(np.ones(count // 8, np.uint64), threads)

    def read(part: Any) -> None:
        for _ in range(10):
            np.bitwise_or.reduce(part)

    with ThreadPoolExecutor(threads) as pool:
        return 10 * count / min(seconds_of(lambda: list(pool.map(read, parts))) for _ in range(5))


def bytes_for_each_token() -> int:
    """The 4-bit weights, and a scale of 16 bits for each 32 of them."""
    import onnx

    model = onnx.load(language_models.smollm2("int4") / "model.onnx", load_external_data=False)
    packed = [each.dims for each in model.graph.initializer if each.data_type == onnx.TensorProto.UINT8]
    return sum(map(math.prod, packed)) * 9 // 8


def print_generation(rounds: int) -> None:
    engines = [TERCEL, ONNX_RUNTIME, GENAI, *([LLAMA_CPP] if llama_cpp.is_installed() else [])]
    if LLAMA_CPP not in engines:
        print("llama.cpp is left out, as llama-bench and llama-quantize are not on the PATH.\n")
    weight_bytes = bytes_for_each_token()
    print("| Engine | Threads | Reads, tokens/s | Writes, tokens/s | Share of bandwidth | Peak memory |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for threads in (1, 2):
        results = race("generation", engines, threads, rounds)
        bandwidth = bytes_per_second(weight_bytes, threads)
        for engine, each in results.items():
            share = f"{each['writes'] * weight_bytes / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s"
            figures = f"{each['reads']:.0f} | {each['writes']:.0f} | {share if engine == TERCEL else ''}"
            print(f"| {engine} | {threads} | {figures} | {each['memory']:.0f} MB |", flush=True)


def print_long_contexts() -> None:
    import tercel

    session = tercel.Session(language_models.smollm2("int4") / "model.onnx", threads=1)
    stream = session.stream()
    print("\n| Tokens in the cache | A token | Its attention | The rest |\n| ---: | ---: | ---: | ---: |")
    next(language_models.greedy(stream, [prompt_of(2048)]))
    for length in (2048, 1024, 512, 128):
        stream.truncate(length - 32)
        tokens = language_models.greedy(stream, [[5]], np.ones([1, length - 31], np.int64))
        token = median(seconds_for(tokens, 1) for _ in range(32)) * 1e3
        attention = attention_milliseconds(length - 16)
        print(f"| {length} | {token:.2f} ms | {attention:.2f} ms | {token - attention:.2f} ms |")


def attention_milliseconds(length: int) -> float:
    """For SmolLM2's 30 layers of attention alone, on given keys and values, so with no cache to keep."""
    import tercel

    names = [f"{kind}{layer}" for layer in range(30) for kind in "kv"]
    inputs = ", ".join(f"float[1, 3, {length}, 64] {name}" for name in names)
    nodes = " ".join(f"q{layer + 1} = Attention(q{layer}, k{layer}, v{layer})" for layer in range(30))
    header = '<ir_version: 10, opset_import: ["" : 23]>'
    session = tercel.Session(
        f"{header} g (float[1, 9, 1, 64] q0, {inputs}) => (q30) {{ {nodes} }}".encode(), 1
    )
    feeds = {name: np.full([1, 3, length, 64], 0.1, np.float32) for name in names}
    feeds["q0"] = np.ones([1, 9, 1, 64], np.float32)
    weights = np.ones(10_000_000, np.uint64)  # Reading them empties the caches, as the rest of a token does.
    times = []
    for _ in range(15):
        np.bitwise_or.reduce(weights)
        times.append(seconds_of(lambda: session.run(None, feeds)))
    return median(times) * 1e3


def print_transcription(rounds: int) -> None:
    np.save(FEATURES, language_models.spoken(SENTENCE))
    print(f"\n| Whisper-tiny | {TERCEL} | {ONNX_RUNTIME} | Ratio |\n| --- | ---: | ---: | ---: |")
    for threads in (1, 2):
        results = race("transcription", [TERCEL, ONNX_RUNTIME], threads, rounds)
        ours, theirs = (results[engine]["seconds"] * 1e3 for engine in (TERCEL, ONNX_RUNTIME))
        label = "1 thread" if threads == 1 else f"{threads} threads"
        print(f"| {label} | {ours:.0f} ms | {theirs:.0f} ms | {theirs / ours:.2f} |")


def main() -> None:
    parts = ["generation", "contexts", "transcription"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3, help="how often each engine starts")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        part, engine, threads = arguments.one
        print(
            json.dumps(
                (time_generation if part == "generation" else time_transcription)(engine, int(threads))
            )
        )
        return
    if "generation" in arguments.parts:
        print_generation(arguments.rounds)
    if "contexts" in arguments.parts:
        print_long_contexts()
    if "transcription" in arguments.parts:
        print_transcription(arguments.rounds)


if __name__ == "__main__":
    main()
