"""The code model as a graph of onnxruntime's own fused operators, with 8-bit weights.

Its makers publish no ONNX export. The graph takes texts of equal length, up to 64 tokens, within
which every layer attends to every token.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Array = Any
NAME = "ibm-granite/granite-embedding-small-english-r2"
TOKENS = 64


def read_weights(path: Path) -> dict[str, Array]:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {name: it for name, it in json.loads(data[8:start]).items() if "dtype" in it}
    weights = {}
    for name, it in tensors.items():
        assert it["dtype"] == "BF16"
        halves = np.frombuffer(data, "<u2", np.prod(it["shape"]), start + it["data_offsets"][0])
        weights[name] = (halves.astype("<u4") << 16).view("<f4").reshape(it["shape"])
    return weights


def graph(safetensors: Path, config_file: Path) -> bytes:
    weights, config = read_weights(safetensors), json.loads(config_file.read_text())
    nodes, constants = list[onnx.NodeProto](), list[onnx.TensorProto]()
    heads, pairs = config["num_attention_heads"], config["hidden_size"] // 2

    def constant(values: Array) -> str:
        constants.append(numpy_helper.from_array(values, f"c{len(constants)}"))
        return str(constants[-1].name)

    def node(operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> list[str]:
        domain, _, operator = operator.rpartition(":")
        names = [f"v{len(nodes)}.{number}" for number in range(outputs)]
        nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names

    def norm(value: str, name: str) -> str:
        gain = constant(weights[f"{name}.weight"])
        return node("LayerNormalization", value, gain, epsilon=config["norm_eps"])[0]

    def linear(value: str, name: str) -> str:
        columns = weights[f"{name}.weight"].T
        scales = np.abs(columns).max(0) / np.float32(63)
        codes = constant(np.rint(columns / scales).astype(np.int8))
        return node("com.microsoft:DynamicQuantizeMatMul", value, codes, constant(scales))[0]

    def rotated(value: str, base: float) -> str:
        angles = np.arange(TOKENS)[:, None] / base ** np.linspace(0, 1, pairs // heads, False)
        turns = [constant(of(angles).astype(np.float32)) for of in (np.cos, np.sin)]
        first = constant(np.zeros(1, np.int64))
        return node("com.microsoft:RotaryEmbedding", value, first, *turns)[0]

    [words] = node("Gather", constant(weights["embeddings.tok_embeddings.weight"]), "input_ids")
    states = norm(words, "embeddings.norm")
    for number in range(config["num_hidden_layers"]):
        layer, is_local = f"layers.{number}", number % config["global_attn_every_n_layers"]
        normed = norm(states, f"{layer}.attn_norm") if number else states
        *both, value = node("Split", linear(normed, f"{layer}.attn.Wqkv"), outputs=3, axis=2)
        base = config["local_rope_theta" if is_local else "global_rope_theta"]
        both = [rotated(part, base) for part in both]
        [attended] = node("com.microsoft:MultiHeadAttention", *both, value, num_heads=heads)
        [states] = node("Add", states, linear(attended, f"{layer}.attn.Wo"))
        wide = linear(norm(states, f"{layer}.mlp_norm"), f"{layer}.mlp.Wi")
        wide, gate = node("Split", wide, outputs=2, axis=2)
        [wide] = node("Mul", *node("com.microsoft:Gelu", wide), gate)
        [states] = node("Add", states, linear(wide, f"{layer}.mlp.Wo"))
    output = helper.make_tensor_value_info(norm(states, "final_norm"), onnx.TensorProto.FLOAT, None)
    ids = helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [None, None])
    whole = helper.make_graph(nodes, "encoder", [ids], [output], constants)
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(whole, opset_imports=sets, ir_version=8).SerializeToString())
