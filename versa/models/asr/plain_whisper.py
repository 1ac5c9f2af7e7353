"""Transformers' Whisper with its default decoding, which two benchmarks use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from versa.io.audio import Clip, is_silent
from versa.models.asr.recognizer import MAX_PIECE_S, RATE, Transcript, sounding_pieces
from versa.models.asr.whisper import TransformersWhisper
from versa.models.asr.word_times import TimedTranscript, Word
from versa.models.base import Model
from versa.models.runtime import load_transformers_part, quiet_transformers


@dataclass(frozen=True)
class PlainWhisper(TransformersWhisper):
    """Decodes greedily, and without timestamp tokens."""

    kind: ClassVar[str] = "transformers-whisper-plain"
    timestamps: ClassVar[bool] = False

    beam_size: int = 1


@dataclass(frozen=True)
class FirstWindowWhisper(PlainWhisper):
    """Transcribes only the first 30 s, as seed-tts-eval does."""

    kind: ClassVar[str] = "transformers-whisper-first-window"

    def compute(self, inputs: Sequence[tuple[Clip, str | None]]) -> list[Transcript]:
        length = int(MAX_PIECE_S * RATE)
        cut = [
            (clip if is_silent(clip.samples) else Clip(clip.at(RATE)[:length], RATE), language)
            for clip, language in inputs
        ]
        return super().compute(cut)


@dataclass(frozen=True)
class PipelineWordTimes(Model[tuple[Clip, str | None], TimedTranscript]):
    """The word times of Transformers' speech recognition pipeline, with its own decoding."""

    kind: ClassVar[str] = "transformers-whisper-word-times"

    recognizer: PlainWhisper

    def load(self) -> Any:
        from transformers import pipeline

        model, extractor = self.recognizer.network
        with quiet_transformers():
            return pipeline(
                "automatic-speech-recognition",
                model=model,
                tokenizer=load_transformers_part("AutoTokenizer", self.recognizer.weights),
                feature_extractor=extractor,
                device=model.device,
            )

    def compute(self, inputs: Sequence[tuple[Clip, str | None]]) -> list[TimedTranscript]:
        return [self._time(clip, language) for clip, language in inputs]

    def __str__(self) -> str:
        return f"{self.recognizer} with word times"

    def _time(self, clip: Clip, language: str | None) -> TimedTranscript:
        texts, name = [], self.recognizer.weights.name
        words: list[Word] = []
        for offset_s, piece in sounding_pieces(clip):
            config = self.network.model.generation_config
            multilingual = getattr(config, "is_multilingual", True)
            prompt = {"language": language, "task": "transcribe"} if multilingual else {}
            with quiet_transformers():
                result = self.network(
                    {"raw": piece, "sampling_rate": RATE},
                    return_timestamps="word",
                    generate_kwargs=prompt,
                )
            texts.append(result["text"].strip())
            for chunk in result["chunks"]:
                start_s, end_s = (t if t is None else offset_s + t for t in chunk["timestamp"])
                words.append({"text": chunk["text"].strip(), "start_s": start_s, "end_s": end_s})
        return {"text": " ".join(texts), "language": language, "words": words, "aligner": name}
