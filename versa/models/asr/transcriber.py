"""A recogniser with the normaliser for what it writes, as the WER metrics and others share it."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from versa.io.audio import Clip
from versa.models.asr.recognizer import Recognizer, Transcript
from versa.text.language import language_code
from versa.text.normalizers import TextCleaner


@dataclass(frozen=True)
class Transcriber:
    """A recogniser, and the cleaner for what it writes."""

    recognizer: Recognizer
    text_cleaner: TextCleaner

    def transcribe(
        self, samples: ArrayLike, fs: int, language: str | None, known_text: str | None = None
    ) -> Transcript:
        """The transcript of the samples, unless the caller already knows its text."""
        if known_text is not None:
            return {"text": known_text, "language": None}
        return self.recognizer.transcribe(Clip.of(samples, fs), language)


def transcription_batch(
    model: Transcriber,
    pred_x: ArrayLike,
    fs: int,
    language: str | None = None,
    gt_x: ArrayLike | None = None,
    gt_fs: int | None = None,
) -> list[tuple[Recognizer, tuple[Clip, str | None]]]:
    sides = [(pred_x, fs)] + ([] if gt_x is None else [(gt_x, gt_fs or fs)])
    return [(model.recognizer, (Clip.of(*side), language_code(language))) for side in sides]
