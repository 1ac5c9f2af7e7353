"""The makers' network on a small WavLM, in Hugging Face's layout."""

import json
import warnings

from safetensors.torch import save_file

from stand_ins.tensors import tensor

CONFIG = {
    "normalize_embed": True,
    "nth_layer": 3,
    "output_dim": 1,
    "precision": "32",
    "proj_act_fn": "gelu",
    "proj_dropout": 0.0,
    "proj_ln": True,
    "proj_num_layer": 2,
    "use_weighted_layer_sum": True,
    "target_transform": {
        axis: {"mean": 3.0 + index, "std": 1.5 + index / 4}
        for index, axis in enumerate(("CE", "CU", "PC", "PQ"))
    },
}


def options(folder):
    from audiobox_aesthetics.model import aes

    # No file holds the encoder's sizes, so they stay changed for the rest of this process.
    aes.DEFAULT_AUDIO_CFG.update(
        {
            "encoder_layers": 2,
            "encoder_embed_dim": 16,
            "encoder_ffn_embed_dim": 16,
            "encoder_attention_heads": 2,
            "conv_feature_layers": "[(8,10,5)] + [(8,3,2)] * 4 + [(8,2,2)] * 2",
        }
    )
    return save(folder, CONFIG)


def save(folder, config):
    from audiobox_aesthetics.model import aes

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        state = aes.AesMultiOutput(**config).state_dict()
    save_file({n: tensor(n, t.shape) for n, t in state.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return {"model_path": str(folder)}
