"""UniSpeech's speaker encoder, WavLM-large with an ECAPA-TDNN head, in its two forms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from versa.errors import ModelUnavailable
from versa.io.audio import Samples
from versa.io.files import user_path
from versa.io.resampling import Resampler
from versa.models.embedding.frame_encoders import layer_outputs
from versa.models.fairseq_encoders import Tensors, wavlm_large
from versa.models.runtime import TRANSFORMERS_AUDIO, device, load_transformers_model
from versa.models.speaker.encoder import Embedding, SpeakerEncoder
from versa.models.speaker.unispeech_checkpoint import read_checkpoint
from versa.models.wav2vec2 import run_padded, takes_padding
from versa.models.weights import HubWeights, PinnedFile, Weights, WeightsRef

Variant = Literal["unispeech", "speech_edit_bench"]

CHECKPOINT_SUFFIXES = (".pt", ".pth")

_UNISPEECH_FILE = "wavlm_large_finetune.pth"
_CHECKPOINT_FILES = (_UNISPEECH_FILE, "wavlm-large.pt")
_BENCHMARK_CHECKPOINT = "yfyeung/wavlm-large-speaker-verification"
_BENCHMARK_WAVLM = "microsoft/wavlm-large"
_WAVLM_ADVICE = f"wavlm_tag is the name or folder of the pretrained {_BENCHMARK_WAVLM}."
_ADVICE = (
    "Give as model_tag the file wavlm_large_finetune.pth, which is linked from "
    "downstreams/speaker_verification in the GitHub repository microsoft/UniSpeech."
)


@dataclass(frozen=True)
class WavlmEcapa(SpeakerEncoder):
    """The encoder that TTS papers use: the checkpoint's fine-tuned WavLM, on normalised audio."""

    kind: ClassVar[str] = "wavlm-ecapa"
    version = 2
    libraries = ("torch", "torchaudio", "transformers")
    resampler: ClassVar[Resampler] = "torchaudio"
    normalizes: ClassVar[bool] = True

    def load(self) -> Any:
        from versa.models.speaker.ecapa_head import EcapaHead

        head, fine_tuned = read_checkpoint(self.weights.path)
        wavlm = self.load_wavlm(fine_tuned)
        found = (wavlm.config.num_hidden_layers, wavlm.config.hidden_size)
        wanted = (len(head["feature_weight"]) - 1, head["layer1.conv.weight"].shape[1])
        if found != wanted:
            raise ModelUnavailable(f"its head needs (layers, width) {wanted}, not WavLM's {found}")
        return wavlm, EcapaHead({name: tensor.to(wavlm.device) for name, tensor in head.items()})

    def load_wavlm(self, fine_tuned: Tensors) -> Any:
        return wavlm_large(fine_tuned).to(device(self.use_gpu))

    def takes_padding(self) -> bool:
        return takes_padding(self.network[0])

    def embed(self, pieces: list[Samples]) -> Embedding:
        wavlm, head = self.network
        if self.normalizes:
            pieces = [(piece - piece.mean()) / np.sqrt(piece.var() + 1e-5) for piece in pieces]
        output, counts = run_padded(wavlm, pieces, output_hidden_states=True)
        return head(layer_outputs(output), counts).cpu().numpy()


@dataclass(frozen=True)
class SpeechEditBenchEcapa(WavlmEcapa):
    """SpeechEditBench's encoder: the same head on the pretrained WavLM, on unnormalised audio."""

    kind: ClassVar[str] = "wavlm-ecapa-speech-edit-bench"
    version = 1
    libraries = TRANSFORMERS_AUDIO
    resampler = "soxr"
    normalizes: ClassVar[bool] = False

    wavlm: Weights = field(kw_only=True)

    def load_wavlm(self, fine_tuned: Tensors) -> Any:
        return load_transformers_model("WavLMModel", self.wavlm, self.use_gpu)


def wavlm_ecapa(refs: Sequence[WeightsRef], use_gpu: bool) -> WavlmEcapa:
    """Build the encoder from `refs`, the result of `wavlm_ecapa_weights`."""
    checkpoint, *wavlm = (ref.fetch() for ref in refs)
    # The path must be the file itself, even if a folder or a repository was named.
    candidates = (checkpoint.path, *(checkpoint.path / name for name in _CHECKPOINT_FILES))
    checkpoint = replace(checkpoint, path=next(filter(Path.is_file, candidates), checkpoint.path))
    if wavlm:
        return SpeechEditBenchEcapa(checkpoint, use_gpu, wavlm=wavlm[0])
    return WavlmEcapa(checkpoint, use_gpu)


def wavlm_ecapa_weights(
    variant: Variant, model_tag: str, wavlm_tag: str, cache_dir: str | None
) -> list[WeightsRef]:
    """The checkpoint and, for `speech_edit_bench`, the pretrained WavLM under its head."""
    if variant == "unispeech":
        return [_checkpoint(_UNISPEECH_FILE if model_tag == "default" else model_tag, cache_dir)]
    head = _checkpoint(_BENCHMARK_CHECKPOINT if model_tag == "default" else model_tag, cache_dir)
    tag = _BENCHMARK_WAVLM if wavlm_tag == "default" else wavlm_tag
    return [head, HubWeights(tag, _WAVLM_ADVICE, cache_dir=cache_dir, inspect=_inspect_wavlm)]


def _inspect_wavlm(weights: Weights) -> list[str]:
    if weights.config().get("model_type") != "wavlm":
        raise ModelUnavailable(f"{weights.name} is not a Transformers WavLM. {_WAVLM_ADVICE}")
    return []


def _checkpoint(model_tag: str, cache_dir: str | None) -> WeightsRef:
    if Path(model_tag).suffix in CHECKPOINT_SUFFIXES and not user_path(model_tag).exists():
        if model_tag == _UNISPEECH_FILE:
            return PinnedFile(_UNISPEECH_FILE, cache_dir=cache_dir)
        raise ModelUnavailable(f"the checkpoint {model_tag} does not exist. {_ADVICE}")
    return HubWeights(model_tag, _ADVICE, _CHECKPOINT_FILES, cache_dir)
