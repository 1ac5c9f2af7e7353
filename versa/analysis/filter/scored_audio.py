"""Checking that the clips which a filter keeps are still the ones that were scored."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from os.path import exists, realpath
from typing import Any

from versa.engine.decoded import channels_digest_of, digest_of, read_or_error
from versa.errors import CannotScore, Refusal
from versa.inputs.corpora.formats import Corpus
from versa.inputs.keyed import record_audio
from versa.inputs.locations import sources_at
from versa.inputs.records import AUDIO
from versa.io.held import release_held
from versa.io.sources import AudioSource, Separated
from versa.notes import collect_notes
from versa.results.rows import Row

_SIDES = ("pred", "gt")
_REMEDY = "Score again with --resume, and then filter."

# A row, the audio to write for it, and the row's inputs (such as `pred`) that the audio may match.
_Claim = tuple[Row, AudioSource, Sequence[str]]


def require_scored_locations(rows: Sequence[Row]) -> None:
    """Before writing a manifest, check that the rows' paths still hold the scored audio."""
    for side in _SIDES:
        read = (row for row in rows if f"{side}_digest" in row.inputs)
        _require((row, Separated(sources_at(row.inputs[side])), [side]) for row in read)


def require_scored_records(
    rows: Sequence[Row], scored_at: float, corpus: Corpus, pairs: Mapping[str, str]
) -> None:
    """Before writing a corpus subset, check its audio. `pairs` maps rows to the corpus's keys."""
    scored = {
        side: _files(source for row in rows for source in sources_at(row.inputs.get(side)))
        for side in _SIDES
    }
    checked = set()
    for name in (AUDIO, *_SIDES):
        holding = {key: entry for key, entry in corpus.entries.items() if name in entry.record}
        audio = {key: record_audio(corpus, entry, name, "kaldi") for key, entry in holding.items()}
        held, candidates = _files(audio.values()), _SIDES if name == AUDIO else [name]
        # With both --pred and --gt, a corpus gave only texts and fields.
        sides = [side for side in candidates if held & scored[side]]
        if not sides and name == AUDIO and not (scored["pred"] and scored["gt"]):
            sides = [side for side in candidates if scored[side]]
        kept = [row for row in rows if sides and pairs[row.key] in audio]
        _require((row, audio[pairs[row.key]], sides) for row in kept)
        checked |= {row.key for row in kept if _digests(row.inputs, sides)}
    # Transcripts and unscored audio have no digest, so compare modification times.
    newer = next((file for file in corpus.files if file.stat().st_mtime > scored_at), None)
    if newer is None:
        return
    for row in rows:
        text = corpus.entries[pairs[row.key]].record.get("text")
        if row.key not in checked or text not in (None, row.inputs.get("text")):
            raise Refusal(
                f"{newer} is newer than its scores, so the record {row.key!r} may not be the one "
                f"that was scored. {_REMEDY}"
            )


def _digests(inputs: Mapping[str, Any], sides: Sequence[str]) -> list[str]:
    return [inputs[f"{side}_digest"] for side in sides if f"{side}_digest" in inputs]


def _files(sources: Iterable[AudioSource]) -> set[str]:
    return set(map(realpath, {file for source in sources for file in source.files()}))


def _require(claims: Iterable[_Claim]) -> None:
    with ExitStack() as stack:
        stack.callback(release_held)
        stack.enter_context(collect_notes())
        for row, source, sides in claims:
            if not _is_scored(row.inputs, source, sides):
                raise Refusal(
                    f"the audio of {row.key!r} is no longer the clip that was scored: {source} "
                    f"has changed. {_REMEDY}"
                )


def _is_scored(inputs: Mapping[str, Any], source: AudioSource, sides: Sequence[str]) -> bool:
    parts = source.sources if isinstance(source, Separated) else [source]
    # A command is never run, and audio that is not on this machine cannot be copied.
    if not all(any(map(exists, part.files())) for part in parts):
        return True
    if not _digests(inputs, sides):
        # No metric read this audio.
        return realpath(str(source.location())) in [realpath(str(inputs.get(s))) for s in sides]
    if isinstance(audio := read_or_error(source), CannotScore):
        return False
    waveforms = audio if isinstance(audio, list) else [audio]
    digest, by_channel = digest_of([w.mean for w in waveforms]), channels_digest_of(waveforms)
    # Older rows have no digest of the channels.
    return any(
        inputs.get(f"{side}_digest") == digest
        and inputs.get(f"{side}_channels_digest", by_channel) == by_channel
        for side in sides
    )
