"""A checkpoint in SpeechMOS's layout."""

from stand_ins.tensors import WAV2VEC2_WIDTH, layer, save_tensors, wav2vec2_shapes


def shapes(width=WAV2VEC2_WIDTH, panel=4, states=8, hidden=24, **encoder):
    head = {"domain_emb": (1, panel), "judge_emb": (1, panel)}
    for suffix in ("l0", "l0_reverse"):
        head[f"blstm.weight_ih_{suffix}"] = (4 * states, width + 2 * panel)
        head[f"blstm.weight_hh_{suffix}"] = (4 * states, states)
        head |= {f"blstm.bias_ih_{suffix}": (4 * states,), f"blstm.bias_hh_{suffix}": (4 * states,)}
    head |= layer("projection.0", hidden, 2 * states) | layer("projection.2", 1, hidden)
    return wav2vec2_shapes("wav2vec2.", width, **encoder) | head


def options(folder, **sizes):
    return {"model_path": save_tensors(shapes(**sizes), folder / "utmos.pt")}
