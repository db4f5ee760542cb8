"""Put llama.cpp and SmolLM2-360M-Instruct in a folder, for `test_real_model.py`.

    pip install -r requirements-dev.txt      # and micromamba
    python tests/agent/small_model.py FOLDER
    MARKOV_SMALL_MODEL=FOLDER pytest -s tests/agent/test_real_model.py

The weights are converted to GGUF here because llama.cpp's own converter needs PyTorch.

In its one run (Q8_0, four steps), one of the model's five answers was refused. Asked to write and
run `hello.py`, it ran the missing file, and then repeated `exit` until the monitor warned it. That
tests the protocol, and says nothing of how well a capable model works this way.
"""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
PRECISION = gguf.GGMLQuantizationType.Q8_0


def fetch_json(name):
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())


def add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config):
    tokenizer = fetch_json("tokenizer.json")
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    types = [gguf.TokenType.NORMAL] * len(ids)
    for token in tokenizer["added_tokens"]:
        types[token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(fetch_json("tokenizer_config.json")["chat_template"])


def tensors():
    data = np.memmap(hf_hub_download(REPOSITORY, "model.safetensors"), mode="r")
    body = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:body].tobytes()).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry["dtype"]
            high_halves = np.asarray(data[body:][slice(*entry["data_offsets"])]).view(np.uint16)
            yield name, (high_halves.astype(np.uint32) << 16).view("f4").reshape(entry["shape"])


def add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors():
        if count := heads.get(name.split(".")[-2]):
            # GGUF interleaves the two halves of each rotary head.
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quants.quantize(tensor, PRECISION), raw_dtype=PRECISION)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    create = ["micromamba", "create", "-qy", "-p", folder / "llama", "-c", "conda-forge"]
    subprocess.run([*create, "llama.cpp=*=cpu*"], check=True)
    writer, config = gguf.GGUFWriter(folder / "model.gguf", "llama"), fetch_json("config.json")
    for add in (add_shape, add_tokenizer, add_weights):
        add(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
