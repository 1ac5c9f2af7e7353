"""OWSM, ESPnet's multilingual recogniser. Its languages are ISO 639-3 codes, such as `eng`."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from versa.errors import CannotScore, ModelUnavailable
from versa.io.audio import Clip, is_silent
from versa.models.asr.espnet_asr import at_least, best_hypothesis
from versa.models.asr.recognizer import MAX_PIECE_S, RATE, Piece, Recognizer, Transcript
from versa.models.espnet import (
    ESPNET_LIBRARIES,
    EspnetWeights,
    PackedWeights,
    espnet_class,
    espnet_weights,
)
from versa.models.runtime import device
from versa.text.language import language_code

DEFAULT_MODEL = "espnet/owsm_v3.1_ebf"

_ADVICE = (
    f"model_tag is the name or folder of an OWSM model, such as {DEFAULT_MODEL}. Without ESPnet, "
    "the nearest is a multilingual Whisper."
)
_FIRST_LANGUAGE, _LAST_LANGUAGE = "<abk>", "<zul>"
_TOKENS_A_SECOND = 10
_WINDOW = int(MAX_PIECE_S * RATE)


@dataclass(frozen=True)
class Owsm(Recognizer):
    kind: ClassVar[str] = "owsm"
    libraries = ESPNET_LIBRARIES

    weights: EspnetWeights
    beam_size: int = 5

    def network_key(self) -> Hashable:
        return Owsm.kind, self.weights, self.use_gpu, self.beam_size

    def load(self) -> Any:
        build = espnet_class("s2t_inference", "Speech2Text")
        with self.weights.readable_config() as config:
            recognizer = build(config, device=device(self.use_gpu), beam_size=self.beam_size)
        self.weights.load_into(recognizer.s2t_model)
        return recognizer

    def decode(self, piece: Piece, language: str | None) -> Transcript:
        spoken = self.spoken_language(piece, language)
        # URGENT and the public toolkit prompt with an empty text, which differs from no prompt.
        results = self.limited_to(piece)(piece, "", lang_sym=f"<{spoken}>")
        return {"text": best_hypothesis(results)[3], "language": _common_code(spoken)}

    def limited_to(self, piece: Piece) -> Any:
        """Return the network, with a token limit proportional to the piece's duration."""
        # ESPnet reads a negative ratio as a number of tokens.
        self.network.maxlenratio = -max(1, int(len(piece) / RATE * _TOKENS_A_SECOND))
        return self.network

    def spoken_language(self, piece: Piece, language: str | None) -> str:
        """The model's code for the given language or, if none is given, for the detected one."""
        if language is None:
            return languages_of(self.weights)[int(self.language_chances(piece).argmax())]
        if codes := codes_for(language, languages_of(self.weights)):
            return codes[0]
        raise CannotScore(
            f"{self.weights.name} does not know the language {language!r}",
            code="unsupported_language",
        )

    def language_chances(self, piece: Piece) -> NDArray[np.float64]:
        """The probability of each language in `languages_of`, as the first output token."""
        import torch

        model, where = self.network.s2t_model, device(self.use_gpu)
        speech = torch.tensor(at_least(piece, _WINDOW)[None], device=where)
        encoded, _ = model.encode(speech, torch.tensor([_WINDOW], device=where))
        encoded = encoded[0] if isinstance(encoded, tuple) else encoded
        start = torch.tensor([[model.sos]], device=where)
        scores, _ = model.decoder.batch_score(start, [None], encoded)
        return scores[0, language_span(self.weights)].double().softmax(dim=0).cpu().numpy()


@dataclass(frozen=True)
class UrgentOwsm(Owsm):
    """OWSM as URGENT runs it.

    Clips over 30 s use ESPnet's long-form search, which leaves timestamps in the text.
    """

    kind: ClassVar[str] = "owsm-urgent"

    def compute(self, inputs: Sequence[tuple[Clip, str | None]]) -> list[Transcript]:
        return [self._of_clip(clip, language) for clip, language in inputs]

    def _of_clip(self, clip: Clip, language: str | None) -> Transcript:
        if is_silent(clip.samples):
            return {"text": "", "language": _common_code(language)}
        samples = clip.at(RATE, self.resampler).astype(np.float32)
        if len(samples) <= _WINDOW:
            return self.decode(samples, language)
        spoken = self.spoken_language(samples[:_WINDOW], language)
        segments = self.limited_to(samples[:_WINDOW]).decode_long(
            samples, end_time_threshold="<29.00>", lang_sym=f"<{spoken}>"
        )
        lines = [f"[{_clock(start)} --> {_clock(end)}] {text}" for start, end, text in segments]
        return {"text": "\n".join(lines), "language": _common_code(spoken)}


def owsm_ref(model_tag: str, cache_dir: str | None) -> PackedWeights:
    tag = DEFAULT_MODEL if model_tag == "default" else model_tag
    return PackedWeights(
        tag,
        _ADVICE,
        cache_dir=cache_dir,
        config_key="s2t_train_config",
        checkpoint_key="s2t_model_file",
    )


def owsm_weights(model_tag: str, cache_dir: str | None) -> EspnetWeights:
    """The weights of an OWSM or OWSM-CTC model."""
    weights = espnet_weights(owsm_ref(model_tag, cache_dir))
    if not {_FIRST_LANGUAGE, _LAST_LANGUAGE} <= set(weights.settings.get("token_list", ())):
        raise ModelUnavailable(f"{weights.name} lacks the language tokens of OWSM v3. {_ADVICE}")
    return weights


def decoding_weights(model_tag: str, cache_dir: str | None) -> EspnetWeights:
    """The weights of an OWSM model that has a decoder. OWSM-CTC is refused."""
    weights = owsm_weights(model_tag, cache_dir)
    if is_ctc(weights):
        raise ModelUnavailable(f"{weights.name} is an OWSM-CTC, which only `lid` runs. {_ADVICE}")
    return weights


def is_ctc(weights: EspnetWeights) -> bool:
    return weights.settings.get("model") == "espnet_ctc"


def language_span(weights: EspnetWeights) -> slice:
    tokens = weights.settings["token_list"]
    return slice(tokens.index(_FIRST_LANGUAGE), tokens.index(_LAST_LANGUAGE) + 1)


def languages_of(weights: EspnetWeights) -> list[str]:
    return [token.strip("<>") for token in weights.settings["token_list"][language_span(weights)]]


def codes_for(language: str, known: Sequence[str]) -> list[str]:
    """The known codes that mean this language, the usual one first.

    >>> [codes_for(name, ["cmn", "eng", "zho"]) for name in ("en-US", "zh", "cmn", "de")]
    [['eng'], ['zho', 'cmn'], ['cmn'], []]
    """
    from langcodes import Language

    if language in known:
        return [language]
    wanted = language_code(language) or language
    codes = [code for code in known if _common_code(code) == wanted]
    return sorted(codes, key=lambda code: code != Language.get(wanted, False).to_alpha3())


def _common_code(code: str | None) -> str | None:
    with suppress(CannotScore):
        return language_code(code)
    return code


def _clock(seconds: float) -> str:
    """Format seconds as MM:SS.mmm, or as HH:MM:SS.mmm from one hour on.

    >>> _clock(62.5), _clock(3600)
    ('01:02.500', '01:00:00.000')
    """
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    hours = f"{minutes // 60:02d}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
