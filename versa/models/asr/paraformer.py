"""Paraformer, a Mandarin recogniser, through FunASR."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from versa.errors import CannotScore, ModelUnavailable
from versa.io.audio import Clip
from versa.io.files import user_path
from versa.models.asr.recognizer import RATE, Piece, Recognizer, Transcript, sounding_pieces
from versa.models.asr.word_times import TimedTranscript, Word
from versa.models.base import Model
from versa.models.funasr import CONFIG_FILE, FUNASR_LIBRARIES, load_funasr
from versa.models.weights import HubWeights, ModelScopeWeights, require_package

# What FunASR calls paraformer-zh.
SEACO_MODEL = "iic/speech_seaco_paraformer_large_asr_nat-zh-cn-16k-common-vocab8404-pytorch"
TEXT_MODEL = "iic/speech_paraformer-large_asr_nat-zh-cn-16k-common-vocab8404-pytorch"
TIMING_MODEL = "iic/speech_paraformer-large-vad-punc_asr_nat-zh-cn-16k-common-vocab8404-pytorch"

_CHECKPOINTS = ("model.pt",)
# The feature statistics. Without this file, FunASR writes nonsense and raises no error.
_STATISTICS_FILE = "am.mvn"


@dataclass(frozen=True)
class Paraformer(Recognizer):
    kind: ClassVar[str] = "paraformer"
    libraries = (*FUNASR_LIBRARIES, "torchaudio")

    def network_key(self) -> Hashable:
        return Paraformer.kind, self.weights, self.use_gpu

    def load(self) -> Any:
        # These tensors may be absent: only training and hot words use them.
        return load_funasr(self.weights, self.use_gpu, "Paraformer", ("ctc.", "decoder.embed."))

    def decode(self, piece: Piece, language: str | None) -> Transcript:
        return {"text": self.generate(piece).get("text", ""), "language": "zh"}

    def generate(self, piece: Piece) -> dict[str, Any]:
        import torch

        network = self.network
        # Seed the front end's random dither, or a transcript would depend on earlier clips.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            results = network.generate(input=piece, fs=RATE, batch_size_s=300)
        return results[0] if results else {}


@dataclass(frozen=True)
class ParaformerTimes(Model[tuple[Clip, str | None], TimedTranscript]):
    kind: ClassVar[str] = "paraformer-times"

    recognizer: Paraformer

    def compute(self, inputs: Sequence[tuple[Clip, str | None]]) -> list[TimedTranscript]:
        return [self._time(clip) for clip, _ in inputs]

    def __str__(self) -> str:
        return str(self.recognizer)

    def _time(self, clip: Clip) -> TimedTranscript:
        name, texts, words = self.recognizer.weights.name, [], []
        for offset_s, piece in sounding_pieces(clip):
            result = self.recognizer.generate(piece)
            if text := result.get("text", ""):
                if "timestamp" not in result:
                    raise CannotScore(
                        f"{name} gives no token times; {TIMING_MODEL} does", code="untimed_words"
                    )
                texts.append(text)
                words += timed_tokens(text, result["timestamp"], offset_s)
        return {"text": " ".join(texts), "language": "zh", "words": words, "aligner": name}


def timed_tokens(text: str, times_ms: Sequence[Sequence[float]], offset_s: float) -> list[Word]:
    """Pair FunASR's tokens with their start and end times, converted from ms to seconds.

    >>> timed_tokens("你好", [[50, 290], [290, 600]], 0)[0]
    {'text': '你', 'start_s': 0.05, 'end_s': 0.29}
    """
    tokens = text.split() if len(text.split()) == len(times_ms) else list("".join(text.split()))
    return [
        {"text": token, "start_s": offset_s + start / 1000, "end_s": offset_s + end / 1000}
        for token, (start, end) in zip(tokens, times_ms, strict=False)
    ]


def paraformer_weights(folder: str, modelscope_name: str) -> HubWeights:
    """The weights in `folder` or, for `default`, in the model's subfolder of $VERSA_MODELS."""
    name = modelscope_name.rpartition("/")[2]
    shown = f"$VERSA_MODELS/{name}" if folder == "default" else folder
    advice = (
        f"Run `modelscope download --model {modelscope_name} --local_dir {shown}`, with the extra "
        "`funasr` installed. A multilingual Whisper also transcribes Chinese."
    )
    files = (CONFIG_FILE, _STATISTICS_FILE)
    if folder == "default":
        return ModelScopeWeights(modelscope_name, advice, _CHECKPOINTS, files=files)
    if not user_path(folder).is_dir():
        raise ModelUnavailable(f"Paraformer's model {folder} is not a folder. {advice}")
    return HubWeights(folder, advice, _CHECKPOINTS, files=files)


def paraformer_model(ref: HubWeights, use_gpu: bool) -> Paraformer:
    weights = ref.fetch()
    require_package("funasr", extra="funasr")
    return Paraformer(weights, use_gpu)
