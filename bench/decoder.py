"""Exports SmolLM2-135M from PyTorch with its cache of keys and values."""

import warnings
from pathlib import Path

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def export_decoder(path: Path, *, narrow: bool) -> None:
    """One step of generation. A `narrow` model has the same nodes, but tiny random weights."""
    import torch
    import transformers

    causal_models = transformers.AutoModelForCausalLM
    if narrow:
        widths = {"hidden_size": 72, "head_dim": 8, "intermediate_size": 32, "vocab_size": 64}
        config = transformers.AutoConfig.from_pretrained(NAME, **widths)
        model = causal_models.from_config(config, attn_implementation="eager", dtype=torch.float32)
    else:
        model = causal_models.from_pretrained(NAME, attn_implementation="eager", dtype=torch.float32)

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: torch.Tensor, mask: torch.Tensor, *rest: torch.Tensor) -> list[torch.Tensor]:
            positions, *past = rest
            cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
            # The library builds its causal mask in a way that cannot be traced.
            columns = torch.arange(mask.shape[1])
            hidden = (columns > columns[-ids.shape[1] :, None]) | (mask[:, None, None, :] == 0)
            bias = torch.where(hidden, torch.finfo(torch.float32).min, 0.0)
            logits = self.model(ids, bias, positions, past_key_values=cache).logits
            return [logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))]

    config = model.config
    parts = [f"{layer}.{kind}" for layer in range(config.num_hidden_layers) for kind in ("key", "value")]
    pasts, presents = ([f"{stem}.{part}" for part in parts] for stem in ("past_key_values", "present"))
    open_axes = {"input_ids": {0: "batch", 1: "new"}, "attention_mask": {0: "batch", 1: "total"}}
    open_axes["position_ids"] = open_axes["input_ids"]
    open_axes |= {name: {0: "batch", 2: "past"} for name in pasts}
    tokens = [torch.ones(2, length, dtype=torch.int64) for length in (3, 7, 3)]
    past = [torch.zeros(2, config.num_key_value_heads, 4, config.head_dim) for _ in pasts]
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each size that the model compares.
        torch.onnx.export(
            Step().eval(),
            (*tokens, *past),
            path,
            input_names=list(open_axes),
            output_names=["logits", *presents],
            dynamic_axes=open_axes,
            opset_version=18,
            dynamo=False,
        )
