"""Find the emphasised stretches of one recording."""

import argparse
import logging
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from versa.bin import common
from versa.errors import CannotScore, Refusal
from versa.io.files import names_file, read_text, user_path, write_text

if TYPE_CHECKING:
    from versa.io.audio import Clip
    from versa.models.asr.word_times import Word, WordTimes
    from versa.models.emphasis.detector import Scores, Span

# The least similarity (0 to 100) between a given transcript and Whisper's before a warning.
_LEAST_LIKENESS = 75

logger = logging.getLogger("versa")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="classify_emphasis", description=__doc__)
    parser.add_argument("audio_file")
    parser.add_argument(
        "--model_path",
        "--m",
        metavar="FOLDER",
        help="EmphaClass's folder (default: the built-in detector)",
    )
    parser.add_argument(
        "--save_dir",
        default="output_classification",
        metavar="DIR",
        help="the folder for NAME.txt, which has a start-end line for each emphasised stretch "
        "(default: output_classification)",
    )
    common.add_switch(parser, "--save_plot", "also draw the waveform and its words, as NAME.png")
    parser.add_argument("--language", help="the language spoken (default: detected)")
    parser.add_argument(
        "--text", "--transcript", help="the clip's transcript, or a file that holds it"
    )
    common.add_word_time_flags(parser, default_whisper="openai/whisper-base")
    common.add_emphasis_flags(parser)
    common.add_model_flags(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    common.start_logging(1)
    return common.run_command(lambda: _classify(arguments))


def _classify(arguments: argparse.Namespace) -> int:
    from versa.benchmarks.emphassess.plot import save_plot
    from versa.io.cache import use_cache
    from versa.io.sources import AudioFile
    from versa.results.paths import check_outputs

    audio, folder = user_path(arguments.audio_file), user_path(arguments.save_dir)
    spans_file, plot_file = (folder / f"{audio.stem}.{suffix}" for suffix in ("txt", "png"))
    check_outputs([spans_file, plot_file if arguments.save_plot else None], [audio])
    # Corpora often keep a clip's transcript as NAME.txt too, and it must not be overwritten.
    old = spans_file.read_bytes() if spans_file.is_file() else b""
    if not re.fullmatch(rb"([0-9.]+-[0-9.]+\s+)*", old):
        raise Refusal(f"{spans_file} exists and holds no spans; choose another --save_dir")
    try:
        with use_cache(common.engine_settings(arguments).open_cache()):
            clip = AudioFile(str(audio)).read()
            spans, words, scores, emphasised = _detect(clip, arguments)
    except ValueError as error:
        raise Refusal(str(error)) from error

    rounded = [(round(start_s, 2), round(end_s, 2)) for start_s, end_s in spans]
    print(f"Emphasis boundaries (in seconds): {rounded}")
    if words:
        marked = (f"*{w['text']}*" if i in emphasised else w["text"] for i, w in enumerate(words))
        print(f"Words: {' '.join(marked)}")
        print(f"Scores: {' '.join('-' if each is None else f'{each:.2f}' for each in scores)}")
    write_text(spans_file, "".join(f"{start_s:.2f}-{end_s:.2f}\n" for start_s, end_s in spans))
    print(f"Spans: {spans_file}")
    if arguments.save_plot:
        save_plot(plot_file, audio.name, clip, spans, words, scores, emphasised)
        print(f"Plot: {plot_file}")
    return 0


def _detect(
    clip: "Clip", arguments: argparse.Namespace
) -> tuple[list["Span"], list["Word"], "Scores", list[int]]:
    """Return the emphasised spans, the words, their scores and the emphasised words' indices."""
    from versa.models.asr.word_times import ONSET_LAG_S
    from versa.models.emphasis.builtin import builtin_detector, spoken_words
    from versa.models.emphasis.detector import Choice
    from versa.models.emphasis.emphaclass import emphaclass

    choice = Choice(arguments.threshold, arguments.max_words)
    is_builtin = arguments.model_path is None
    if is_builtin:
        print(common.BUILTIN_NOTICE, file=sys.stderr)
    classifier = None if is_builtin else emphaclass(arguments.model_path, arguments.use_gpu)
    # Without --threshold or --max_words, EmphaClass needs no words: it marks runs of frames.
    runs = classifier.spans(clip) if classifier and choice == Choice() else None
    words: list[Word] = []
    language = None
    try:
        if runs is None or arguments.save_plot or arguments.text is not None:
            words, language = _timed_words(clip, arguments)
    except (CannotScore, Refusal) as error:
        if runs is None or arguments.text is not None:
            raise
        logger.warning("the plot will have no words: %s", error)
    detector = classifier or builtin_detector(ONSET_LAG_S[arguments.word_times])
    scores = detector.word_scores(clip, words, language)
    if words and all(score is None for score in scores):
        logger.warning("No word could be judged, since each needs another to be compared with")
    chosen, timed = choice.of(scores), spoken_words(words, 0)
    spans = [timed[at][1:] for at in chosen if at in timed] if runs is None else runs
    return spans, words, scores, chosen


def _timed_words(clip: "Clip", arguments: argparse.Namespace) -> tuple[list["Word"], str | None]:
    from versa.models.asr.faster_whisper import faster_whisper_model
    from versa.models.asr.word_times import require_times, word_timer

    whisper = faster_whisper_model(
        arguments.whispermodel_name, arguments.use_gpu, precision=arguments.precision
    )
    timer = word_timer(whisper, arguments.word_times, dict(arguments.aligner))
    if arguments.text is not None:
        return _timed_transcript(timer, clip, _known_text(arguments.text), arguments.language)
    heard = require_times(timer.transcribe(clip, arguments.language))
    logger.info("Words from %s", timer if heard["words"] else f"{timer}: none were heard")
    return heard["words"], heard["language"]


def _timed_transcript(
    timer: "WordTimes", clip: "Clip", text: str, language: str | None
) -> tuple[list["Word"], str | None]:
    from rapidfuzz.fuzz import ratio
    from rapidfuzz.utils import default_process

    from versa.models.asr.word_times import require_times

    timed = require_times(timer.align(clip, text, language))
    untimed = (word["text"] for word in timed["words"] if word["start_s"] is None)
    # The audio of an untimed word would be counted in the word before it.
    if lost := [each for each in untimed if any(map(str.isalnum, each))]:
        raise Refusal(
            f"no times for {', '.join(lost)}: write them as they are spoken, or give "
            "--word_times whisper"
        )
    # An aligner also gives times to words that were never said, so check the transcript.
    heard = timer.recognizer.transcribe(clip, language and timed["language"])["text"]
    if ratio(heard, text, processor=default_process) < _LEAST_LIKENESS:
        logger.warning("--text may not be what is said. Whisper hears: %s", heard)
    return timed["words"], timed["language"]


def _known_text(given: str) -> str:
    """Return the transcript from --text, which is either the words or the path of a file."""
    text = " ".join((read_text(user_path(given)) if names_file(given) else given).split())
    if not any(map(str.isalnum, text)):
        raise Refusal("--text has no words")
    return text


if __name__ == "__main__":
    sys.exit(main())
