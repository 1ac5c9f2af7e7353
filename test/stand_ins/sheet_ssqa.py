"""A checkpoint and a configuration in SHEET's layout."""

import yaml

from stand_ins.tensors import WAV2VEC2_WIDTH, layer, save_tensors, wav2vec2_shapes

ENCODER = "ssl_model.upstream.model."
CONFIG = {
    "model_type": "SSLMOS",
    "model_input": "waveform",
    "inference_mode": "mean_net",
    "model_params": {
        "ssl_module": "s3prl",
        "s3prl_name": "wav2vec2",
        "ssl_model_output_dim": WAV2VEC2_WIDTH,
        "ssl_model_layer_idx": -1,
        "mean_net_dnn_dim": 64,
        "mean_net_output_type": "scalar",
        "mean_net_range_clipping": True,
    },
    "init-mods": ("ssl_model", "mean_net_dnn"),  # Written with a tag of Python's own.
}


def options(folder, width=WAV2VEC2_WIDTH, **encoder):
    shapes = wav2vec2_shapes(ENCODER, width, **encoder)
    shapes |= layer("mean_net_dnn.net.0", 64, width) | layer("mean_net_dnn.net.3", 1, 64)
    # Left from pretraining.
    shapes |= layer(f"{ENCODER}final_proj", 8, width) | layer(f"{ENCODER}project_q", 8, 8)
    shapes |= layer(f"{ENCODER}quantizer.weight_proj", 8, 8)
    shapes[f"{ENCODER}quantizer.vars"] = (1, 8, 4)
    (folder / "config.yml").write_text(yaml.dump(CONFIG))
    return {
        "model_path": save_tensors(shapes, folder / "checkpoint.pkl"),
        "model_config": str(folder / "config.yml"),
    }
