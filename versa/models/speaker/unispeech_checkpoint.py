"""Reading UniSpeech's speaker-verification checkpoints.

Their `model` entry holds an ECAPA-TDNN head and, under `feature_extract.model.`, the WavLM that was
fine-tuned with it, in fairseq's tensor names. They hold no configuration.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from versa.errors import ModelUnavailable

Tensors = Mapping[str, Any]

_WAVLM_PREFIX = "feature_extract.model."
_CONV_STRIDES = (5, 2, 2, 2, 2, 2, 2)
_MAX_RELATIVE_DISTANCE = 800

# From fairseq's names to Transformers', applied in order.
_RENAMINGS = (
    (r"(conv_layers\.\d+)\.0\.", r"\1.conv."),
    (r"(conv_layers\.\d+)\.2\.1\.", r"\1.layer_norm."),
    (r"^layer_norm\.", "feature_projection.layer_norm."),
    (r"^post_extract_proj\.", "feature_projection.projection."),
    (r"\.pos_conv\.0\.", ".pos_conv_embed.conv."),
    (r"\.weight_g$", ".parametrizations.weight.original0"),
    (r"\.weight_v$", ".parametrizations.weight.original1"),
    (r"\.self_attn_layer_norm\.", ".layer_norm."),
    (r"\.self_attn\.", ".attention."),
    (r"\.grep_linear\.", ".gru_rel_pos_linear."),
    (r"\.grep_a$", ".gru_rel_pos_const"),
    (r"\.relative_attention_bias\.", ".rel_attn_embed."),
    (r"\.fc1\.", ".feed_forward.intermediate_dense."),
    (r"\.fc2\.", ".feed_forward.output_dense."),
)


def read_checkpoint(path: Path) -> tuple[Tensors, Tensors]:
    """The head's tensors, and the WavLM's."""
    import torch

    stored = torch.load(path, "cpu", weights_only=True)
    tensors = stored.get("model") if isinstance(stored, Mapping) else None
    if not isinstance(tensors, Mapping) or "feature_weight" not in tensors:
        raise ModelUnavailable(
            "it holds no speaker head; expected UniSpeech's wavlm_large_finetune.pth"
        )
    head, wavlm = {}, {}
    for name, tensor in tensors.items():
        if name.startswith(_WAVLM_PREFIX):
            wavlm[name.removeprefix(_WAVLM_PREFIX)] = tensor.float()
        else:
            head[name] = tensor.float()
    return head, wavlm


def as_transformers_wavlm(fairseq_tensors: Tensors) -> Any:
    """A `WavLMModel` of the large model's design, with its sizes read off the tensors."""
    import torch
    import transformers

    tensors = {_renamed(name): tensor for name, tensor in fairseq_tensors.items()}
    try:
        config = transformers.WavLMConfig(**_settings(tensors))
        with torch.device("meta"):
            model = transformers.WavLMModel(config)
        model.load_state_dict({name: tensors[name] for name in model.state_dict()}, assign=True)
    except KeyError as lacking:
        raise ModelUnavailable(f"it holds no WavLM-large, as it lacks {lacking}") from lacking
    return model.eval().requires_grad_(False)


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)
    return name


def _settings(tensors: Tensors) -> dict[str, Any]:
    convolutions = [
        tensors[f"feature_extractor.conv_layers.{index}.conv.weight"].shape
        for index in range(len(_CONV_STRIDES))
    ]
    positions = tensors["encoder.pos_conv_embed.conv.parametrizations.weight.original1"]
    width, group_width, position_kernel = positions.shape
    buckets, heads = tensors["encoder.layers.0.attention.rel_attn_embed.weight"].shape
    return {
        "conv_dim": [shape[0] for shape in convolutions],
        "conv_kernel": [shape[2] for shape in convolutions],
        "conv_stride": _CONV_STRIDES,
        "conv_bias": "feature_extractor.conv_layers.0.conv.bias" in tensors,
        "feat_extract_norm": "layer",
        "do_stable_layer_norm": True,
        "hidden_size": width,
        "num_conv_pos_embeddings": position_kernel,
        "num_conv_pos_embedding_groups": width // group_width,
        "num_hidden_layers": sum(name.endswith(".gru_rel_pos_const") for name in tensors),
        "num_attention_heads": heads,
        "intermediate_size": len(tensors["encoder.layers.0.feed_forward.intermediate_dense.bias"]),
        "num_buckets": buckets,
        "max_bucket_distance": _MAX_RELATIVE_DISTANCE,
        # Leaves out the embedding that masks frames in training.
        "mask_time_prob": 0.0,
    }
