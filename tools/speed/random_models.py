"""Random weights in the published layouts, at the published sizes or at tiny ones.

Each function fills a folder, and gives the recipe options that use it.
"""

import json
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import transformers

from versa.models.quality.aasist_design import AasistDesign
from versa.models.quality.aasist_network import AasistNetwork

Options = dict[str, Any]
Builder = Callable[[Path, bool], Options]

# Random weights never end a transcript, so each has as many tokens as a sentence of 7 s.
WHISPER_TOKENS = 24

_FAIRSEQ_BASE = {"width": 768, "conv_width": 512, "layers": 12, "inner": 3072}
_TINY = {"hidden_size": 32, "intermediate_size": 32, "conv_dim": [8] * 7}
_TINY |= {"num_hidden_layers": 2, "num_attention_heads": 2}
_LARGE: Options = {"hidden_size": 1024, "intermediate_size": 4096}
_LARGE |= {"num_hidden_layers": 24, "num_attention_heads": 16}
_LARGE_DESIGN = {"feat_extract_norm": "layer", "do_stable_layer_norm": True}


def stand_in(name: str) -> Any:
    """The tests' builder of that name, which knows its model's layout."""
    if (tests := str(Path(__file__).parents[2] / "test")) not in sys.path:
        sys.path.append(tests)
    return import_module(f"stand_ins.{name}")


def scrambled(network: Any) -> Any:
    """With weights under which every input counts: the usual ones give all clips like results."""
    generator = torch.Generator().manual_seed(0)
    for name, values in network.requires_grad_(False).state_dict().items():
        if values.dim() > 1:
            values.normal_(std=values[0].numel() ** -0.5, generator=generator)
        elif values.is_floating_point():
            values.normal_(std=0.1, generator=generator).add_(name.endswith(("weight", "var")))
    return network.eval()


def whisper(folder: Path, tiny: bool) -> Options:
    """large-v3."""
    width, layers, heads = (16, 1, 1) if tiny else (1280, 32, 20)
    marks = ("endoftext", "startoftranscript", "en", "fr", "transcribe", "notimestamps")
    # A multilingual Whisper is known by the size of its vocabulary.
    ids = {f"<|{mark}|>": 51866 - len(marks) + at for at, mark in enumerate(marks)}
    end, start, *_, transcribe, no_timestamps = ids.values()
    vocabulary = {f"Ġw{at}": at for at in range(end)} | ids
    tokenizer = transformers.WhisperTokenizer(vocabulary, [], extra_special_tokens=list(ids))
    tokens = {"decoder_start_token_id": start}
    tokens |= dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": 4 * width}
    config = transformers.WhisperConfig(
        vocab_size=len(vocabulary),
        num_mel_bins=128,
        d_model=width,
        **{f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()},
        **tokens,
    )
    network = scrambled(transformers.WhisperForConditionalGeneration(config))
    network.generation_config = transformers.GenerationConfig(
        max_new_tokens=4 if tiny else WHISPER_TOKENS,
        is_multilingual=True,
        lang_to_id={mark: ids[mark] for mark in ("<|en|>", "<|fr|>")},
        task_to_id={"transcribe": transcribe},
        no_timestamps_token_id=no_timestamps,
        **tokens,
    )
    return _saved(folder, network, tokenizer, transformers.WhisperFeatureExtractor(128))


def hubert_ctc(folder: Path, tiny: bool) -> Options:
    """hubert-large-ls960-ft."""
    labels = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    (folder / "vocab.json").write_text(json.dumps({each: at for at, each in enumerate(labels)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))
    config = transformers.HubertConfig(**(_TINY if tiny else _LARGE), **_LARGE_DESIGN)
    network = scrambled(transformers.HubertForCTC(config))
    return _saved(folder, network, tokenizer, transformers.Wav2Vec2FeatureExtractor())


def wavlm(folder: Path, tiny: bool) -> Options:
    """wavlm-large."""
    config = transformers.WavLMConfig(**(_TINY if tiny else _LARGE), **_LARGE_DESIGN)
    return _saved(folder, scrambled(transformers.WavLMModel(config)))


def x_vector(folder: Path, tiny: bool) -> Options:
    """wavlm-base-plus-sv."""
    sizes = {**_TINY, "tdnn_dim": [16] * 5, "xvector_output_dim": 12} if tiny else {}
    config = transformers.WavLMConfig(**sizes, use_weighted_layer_sum=True)
    network = scrambled(transformers.WavLMForXVector(config))
    return _saved(folder, network, transformers.Wav2Vec2FeatureExtractor())


def wavlm_ecapa(folder: Path, tiny: bool) -> Options:
    large = {"layers": 24, "width": 1024, "heads": 16, "conv_width": 512, "inner": 4096}
    sizes = {} if tiny else large | {"channels": 512}
    return {"model_tag": stand_in("wavlm_ecapa").save_checkpoint(folder / "random.pth", **sizes)}


def speechbrain_ecapa(folder: Path, tiny: bool) -> Options:
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

    width, attention, size = (32, 8, 12) if tiny else (1024, 128, 192)
    sizes = {"channels": [width] * 4 + [3 * width]}
    settings = sizes | {"attention_channels": attention, "lin_neurons": size}
    text = stand_in("speechbrain_ecapa").HYPERPARAMS
    for name, value in settings.items():
        text = re.sub(rf"(?m)^( +{name}:).*", rf"\1 {value}", text)
    (folder / "hyperparams.yaml").write_text(text)
    torch.save(scrambled(ECAPA_TDNN(80, **settings)).state_dict(), folder / "embedding_model.ckpt")
    return {"model_tag": str(folder)}


def utmos(folder: Path, tiny: bool) -> Options:
    sizes = {} if tiny else _FAIRSEQ_BASE | {"panel": 128, "states": 512, "hidden": 2048}
    return stand_in("utmos").options(folder, **sizes)


def sheet(folder: Path, tiny: bool) -> Options:
    return stand_in("sheet_ssqa").options(folder, **({} if tiny else _FAIRSEQ_BASE))


def audiobox(folder: Path, tiny: bool) -> Options:
    small = stand_in("audiobox_aesthetics")
    published = small.CONFIG | {"nth_layer": 13, "proj_num_layer": 5}
    return small.options(folder) if tiny else small.save(folder, published)


def nisqa(folder: Path, tiny: bool) -> Options:
    widths = {"cnn_c_out_1": 16, "cnn_c_out_2": 32, "cnn_c_out_3": 64}
    widths |= {"td_sa_d_model": 64, "td_sa_h": 64, "pool_att_h": 128}
    args = stand_in("nisqa").ARGS | ({} if tiny else widths)
    return {"model_path": stand_in("nisqa").save(folder / "random.tar", args)}


def aasist(folder: Path, tiny: bool) -> Options:
    """With `fixed_length`, without which only clips that are equally long share a batch."""
    if tiny:
        return stand_in("asvspoof").options(folder) | {"fixed_length": True}
    torch.manual_seed(0)
    torch.save(AasistNetwork(AasistDesign()).state_dict(), folder / "random.pth")
    return {"model_path": str(folder / "random.pth"), "fixed_length": True}


def as_in_tests(name: str) -> Builder:
    """For a network that has only one size there."""
    return lambda folder, tiny: stand_in(name).options(folder)


def packaged(**options: Any) -> Builder:
    """For weights that come with an installed package."""
    return lambda folder, tiny: options


def _saved(folder: Path, *parts: Any) -> Options:
    for part in parts:
        part.save_pretrained(folder)
    return {"model_tag": str(folder)}
