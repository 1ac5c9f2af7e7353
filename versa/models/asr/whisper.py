"""Whisper through Transformers."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

from versa.errors import CannotScore, ModelUnavailable
from versa.models.asr.recognizer import RATE, Piece, Recognizer, Transcript
from versa.models.runtime import (
    TRANSFORMERS_AUDIO,
    TRANSFORMERS_TEXT,
    load_transformers,
    load_transformers_part,
    quiet_transformers,
)
from versa.models.weights import Weights, find_weights

_SMALL_SIZES = ("tiny", "base", "small", "medium")
WHISPER_SIZES = {
    **{size: size for size in (*_SMALL_SIZES, "large-v1", "large-v2", "large-v3")},
    **{f"{size}.en": f"{size}.en" for size in _SMALL_SIZES},
    "large": "large-v3",
    "default": "large-v3",
}
_SHORT_NAMES = {
    **{name: f"openai/whisper-{size}" for name, size in WHISPER_SIZES.items()},
    "large-v1": "openai/whisper-large",
    "large-v3-turbo": "openai/whisper-large-v3-turbo",
    "turbo": "openai/whisper-large-v3-turbo",
}


@dataclass(frozen=True)
class TransformersWhisper(Recognizer):
    kind: ClassVar[str] = "transformers-whisper"
    libraries = TRANSFORMERS_AUDIO + TRANSFORMERS_TEXT

    timestamps: ClassVar[bool] = True

    beam_size: int = 5

    def network_key(self) -> Hashable:
        return TransformersWhisper.kind, self.weights, self.use_gpu

    def load(self) -> Any:
        classes = "WhisperForConditionalGeneration", "WhisperFeatureExtractor"
        return load_transformers(self.weights, self.use_gpu, *classes)

    def decode(self, piece: Piece, language: str | None) -> Transcript:
        model, extractor = self.network
        tokenizer = load_transformers_part("AutoTokenizer", self.weights)
        features = extractor(piece, sampling_rate=RATE, return_tensors="pt").input_features
        features = features.to(model.device)
        language_ids = getattr(model.generation_config, "lang_to_id", None)
        prompt = {}
        if language_ids and getattr(model.generation_config, "is_multilingual", True):
            if language is None:
                token = tokenizer.decode(model.detect_language(features))
                language = token.strip("<|>")
            if f"<|{language}|>" not in language_ids:
                raise CannotScore(
                    f"{self.weights.name} does not know the language {language!r}",
                    code="unsupported_language",
                )
            prompt = {"language": language, "task": "transcribe"}
        elif language not in (None, "en"):
            raise english_only_error(self.weights, language)
        with quiet_transformers():
            # With timestamps, decoding resumes where it stopped early, as after a long pause.
            tokens = model.generate(
                features,
                num_beams=self.beam_size,
                do_sample=False,
                return_timestamps=self.timestamps
                and hasattr(model.generation_config, "no_timestamps_token_id"),
                **prompt,
            )
            text = tokenizer.batch_decode(tokens, skip_special_tokens=True)[0]
        return {"text": text, "language": language or "en"}


def whisper_weights(model_tag: str, cache_dir: str | None = None) -> Weights:
    """A size such as `large-v3`, or a Transformers Whisper by name or folder."""
    weights = find_weights(
        _SHORT_NAMES.get(model_tag, model_tag),
        advice="Smaller alternatives: openai/whisper-small, openai/whisper-base.",
        cache_dir=cache_dir,
    )
    if weights.config().get("model_type") != "whisper":
        raise ModelUnavailable(f"{weights.name} is not a Whisper model")
    return weights.complete("preprocessor", "generation", "tokenizer")


def english_only_error(weights: Weights, language: str | None) -> CannotScore:
    return CannotScore(
        f"{weights.name} knows only English, but the language is {language!r}",
        code="unsupported_language",
    )
