"""Chats with a language model from onnxruntime-genai's model builder. Each line of the input is a message."""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
from transformers import AutoTokenizer

import tercel


class Decoder:
    """A stream, and the tokens that its cache holds."""

    def __init__(self, path: str) -> None:
        self.stream = tercel.Session(path).stream()
        self.cached: list[int] = []

    def next_token(self, tokens: list[int]) -> int:
        """The most likely one. Only the tokens that the cache does not start with go in."""
        kept = 0
        while kept < min(len(self.cached), len(tokens) - 1) and self.cached[kept] == tokens[kept]:
            kept += 1
        if kept < len(self.cached):
            self.stream.truncate(kept)
        new, mask = np.array([tokens[kept:]], np.int64), np.ones([1, len(tokens)], np.int64)
        (logits,) = self.stream.run(["logits"], {"input_ids": new, "attention_mask": mask})
        self.cached = tokens
        return int(logits[0, -1].argmax())

    def generate(self, tokens: list[int], last: int, most: int) -> Iterator[int]:
        for _ in range(most):
            token = self.next_token(tokens)
            if token == last:
                return
            yield token
            tokens = [*tokens, token]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the builder's output, with model.onnx and the tokenizer")
    parser.add_argument("--tokens", type=int, default=256, help="the most in one answer")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(arguments.folder)
    decoder = Decoder(f"{arguments.folder}/model.onnx")

    messages = []
    for line in sys.stdin:
        messages.append({"role": "user", "content": line.strip()})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        tokens, shown = [], ""
        for token in decoder.generate(prompt, tokenizer.eos_token_id, arguments.tokens):
            tokens.append(token)
            # A token may end in the middle of a character.
            text = tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}")
            print(text[len(shown) :], end="", flush=True)
            shown = text
        print()
        messages.append({"role": "assistant", "content": shown})


if __name__ == "__main__":
    main()
