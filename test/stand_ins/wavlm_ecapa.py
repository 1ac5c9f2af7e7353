"""UniSpeech's speaker checkpoint, and a Transformers WavLM of the same sizes."""

import torch
import transformers

from stand_ins.tensors import layer, tensor

LAYERS, WIDTH, HEADS, CONV_WIDTH, CHANNELS = 3, 32, 4, 16, 32


def _batch_norm(name, size):
    parts = ("weight", "bias", "running_mean", "running_var")
    return {f"{name}.{part}": (size,) for part in parts} | {f"{name}.num_batches_tracked": ()}


def _unit(name, channels, inputs, kernel=1):
    return layer(f"{name}.conv", channels, inputs, kernel) | _batch_norm(f"{name}.bn", channels)


def _wavlm_shapes(layers, width, heads=HEADS, conv_width=CONV_WIDTH, inner=2 * WIDTH):
    shapes = {
        "mask_emb": (width,),
        **layer("layer_norm", conv_width),
        **layer("post_extract_proj", width, conv_width),
        "encoder.pos_conv.0.bias": (width,),
        "encoder.pos_conv.0.weight_g": (1, 1, 128),
        "encoder.pos_conv.0.weight_v": (width, width // 16, 128),
        "encoder.layers.0.self_attn.relative_attention_bias.weight": (320, heads),
        **layer("encoder.layer_norm", width),
    }
    for index, kernel in enumerate((10, 3, 3, 3, 3, 2, 2)):
        name = f"feature_extractor.conv_layers.{index}"
        shapes[f"{name}.0.weight"] = (conv_width, conv_width if index else 1, kernel)
        shapes |= layer(f"{name}.2.1", conv_width)
    for name in (f"encoder.layers.{index}" for index in range(layers)):
        for projection in ("q", "k", "v", "out"):
            shapes |= layer(f"{name}.self_attn.{projection}_proj", width, width)
        shapes[f"{name}.self_attn.grep_a"] = (1, heads, 1, 1)
        shapes |= layer(f"{name}.self_attn.grep_linear", 8, width // heads)
        shapes |= layer(f"{name}.fc1", inner, width) | layer(f"{name}.fc2", width, inner)
        shapes |= layer(f"{name}.self_attn_layer_norm", width)
        shapes |= layer(f"{name}.final_layer_norm", width)
    return {f"feature_extract.model.{name}": shape for name, shape in shapes.items()}


def _head_shapes(layers, width, channels):
    shapes = {
        "feature_weight": (layers + 1,),
        **_unit("layer1", channels, width, kernel=5),
        **layer("conv", 1536, 3 * channels, 1),
        **layer("pooling.linear1", 128, 1536, 1),
        **layer("pooling.linear2", 1536, 128, 1),
        **_batch_norm("bn", 3072),
        **layer("linear", 8, 3072),
        "loss_calculator.projection.weight": (10, 8),
    }
    for name in ("layer2", "layer3", "layer4"):
        shapes |= _unit(f"{name}.Conv1dReluBn1", channels, channels)
        shapes |= _unit(f"{name}.Conv1dReluBn2", channels, channels)
        shapes |= layer(f"{name}.SE_Connect.linear1", 128, channels)
        shapes |= layer(f"{name}.SE_Connect.linear2", channels, 128)
        for index in range(7):
            size = channels // 8
            shapes |= layer(f"{name}.Res2Conv1dReluBn.convs.{index}", size, size, 3)
            shapes |= _batch_norm(f"{name}.Res2Conv1dReluBn.bns.{index}", size)
    return shapes


def save_checkpoint(path, layers=LAYERS, width=WIDTH, channels=CHANNELS, **wavlm):
    shapes = _wavlm_shapes(layers, width, **wavlm) | _head_shapes(layers, width, channels)
    torch.save({"model": {name: tensor(name, shape) for name, shape in shapes.items()}}, path)
    return str(path)


def save_pretrained_wavlm(folder, layers=LAYERS):
    config = transformers.WavLMConfig(
        conv_dim=[CONV_WIDTH] * 7,
        hidden_size=WIDTH,
        num_hidden_layers=layers,
        num_attention_heads=HEADS,
        intermediate_size=2 * WIDTH,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    model = transformers.WavLMModel(config)
    model.load_state_dict({name: tensor(name, x.shape) for name, x in model.state_dict().items()})
    model.save_pretrained(folder)
    return str(folder)
