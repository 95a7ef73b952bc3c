"""llama.cpp as a peer, where its programs are on the PATH. conda-forge has them."""

import json
import shutil
import subprocess
from pathlib import Path

from paths import MODELS_DIR


def is_installed() -> bool:
    return all(map(shutil.which, ("llama-bench", "llama-quantize")))


def write_gguf(checkpoint: Path, path: Path) -> None:
    """A Llama's weights in float32, without the tokenizer, which its benchmark does not use."""
    import gguf
    from safetensors.torch import load_file

    config = json.loads((checkpoint / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        array = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):  # It rotates neighbours, and the checkpoint halves.
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def four_bit_model(checkpoint: Path) -> Path:
    """All matrices are Q4_0, the embeddings too, so it has as many bytes as the ONNX model."""
    path = MODELS_DIR / "smollm2_q4_0.gguf"
    if not path.exists():
        wide = path.with_suffix(".part")
        write_gguf(checkpoint, wide)
        subprocess.run(["llama-quantize", "--pure", wide, path, "Q4_0"], check=True, capture_output=True)
        wide.unlink()
    return path


def command(model: Path, threads: int, prompt: int, new: int, depth: int) -> list[str]:
    """Times a prompt, or else new tokens after `depth` earlier ones."""
    sizes = ["-p", str(prompt), "-n", str(new), "-d", str(depth)]
    return ["llama-bench", "-m", str(model), "-t", str(threads), *sizes, "-r", "3", "-o", "json"]


def tokens_per_second(printed: str) -> float:
    (result,) = json.loads(printed)
    return float(sorted(result["samples_ts"])[1])
