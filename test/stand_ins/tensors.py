"""Tensors whose values follow from their names, so that other code's scores can be stored."""

import zlib

import numpy as np
import onnx
import torch
from onnx.numpy_helper import from_array

WAV2VEC2_WIDTH = 48


def layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def tensor(name, shape):
    if not shape:
        return torch.tensor(0)
    values = np.random.RandomState(zlib.crc32(name.encode())).normal(size=shape)
    if len(shape) > 1:
        values *= np.sqrt(2 / np.prod(shape[1:]))
    else:
        values = np.exp(values / 4) if name.endswith(("weight", "var")) else values / 4
    return torch.tensor(values, dtype=torch.float32)


def wav2vec2_shapes(prefix, width=WAV2VEC2_WIDTH, conv_width=8, layers=2, inner=2 * WAV2VEC2_WIDTH):
    """A wav2vec 2.0 base in fairseq's names, by default narrow and of two layers."""
    shapes = {
        "mask_emb": (width,),
        **layer("feature_extractor.conv_layers.0.2", conv_width),
        **layer("layer_norm", conv_width),
        **layer("post_extract_proj", width, conv_width),
        "encoder.pos_conv.0.bias": (width,),
        "encoder.pos_conv.0.weight_g": (1, 1, 128),
        "encoder.pos_conv.0.weight_v": (width, width // 16, 128),
        **layer("encoder.layer_norm", width),
    }
    for index, kernel in enumerate((10, 3, 3, 3, 3, 2, 2)):
        inputs = conv_width if index else 1
        shapes[f"feature_extractor.conv_layers.{index}.0.weight"] = (conv_width, inputs, kernel)
    for name in (f"encoder.layers.{index}" for index in range(layers)):
        for projection in ("q", "k", "v", "out"):
            shapes |= layer(f"{name}.self_attn.{projection}_proj", width, width)
        shapes |= layer(f"{name}.fc1", inner, width) | layer(f"{name}.fc2", width, inner)
        shapes |= layer(f"{name}.self_attn_layer_norm", width)
        shapes |= layer(f"{name}.final_layer_norm", width)
    return {prefix + name: shape for name, shape in shapes.items()}


def save_tensors(shapes, path):
    torch.save({name: tensor(name, shape) for name, shape in shapes.items()}, path)
    return str(path)


def save_graph(path, program, inputs, outputs, **weights):
    """An ONNX file from the text of its nodes. `weights` gives the shapes of its constants."""
    header = '<ir_version: 8, opset_import: ["": 14]>'
    model = onnx.parser.parse_model(f"{header} stand_in ({inputs}) => ({outputs}) {{{program}}}")
    for name, shape in weights.items():
        model.graph.initializer.append(from_array(tensor(name, shape).numpy(), name))
    onnx.save(model, path)
    return str(path)
