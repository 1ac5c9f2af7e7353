"""Score an oracle, and a system that copies its input, on a small benchmark of known truth.

    pip install piper-tts praat-parselmouth && python -m tools.checks.speech_edit_demo DATA FOLDER

DATA holds librispeech-other, aishell-zh, esc10 and rir-openair, each with `audio/`. The sources
are clips that whisper-base gets right, and for pitch, ones in which pYIN finds a voice.

The light models do the measuring, with two stand-ins: the judge is a loopback server that knows
which files are the oracle's, and the scene classifier is a tiny network fitted to these very clips.
Those rows show the plumbing, and nothing about a model.
"""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import speech_edits as edits

from tools.checks.loopback_judge import LoopbackJudge, Request, Response, saying
from tools.samples.piper_voices import speak
from tools.samples.speech_edits import RATE, Example
from versa.benchmarks.speech_edit import TASKS
from versa.bin import speech_edit
from versa.io.lists import read_transcripts
from versa.io.sources import AudioFile
from versa.utterance_metrics.sound_scene import SCENES

SYSTEMS = ("oracle", "copy")
SPOKEN = "She left the red folder on the kitchen table."
JUDGED = {
    "emotion": {"type": "emotion", "source_emotion": "neutral", "target_emotion": "happy"},
    "style": {"type": "style", "source_style": "storytelling", "target_style": "dramatic"},
    "laugh": {"type": "paralinguistic", "operation": "add", "event": "laugh"},
}
OUTDOOR = {"type": "acoustic", "subtask": "env_transfer", "env_subtype": "outdoor"}


def examples(data: Path) -> Iterator[Example]:
    def audio(corpus: str, name: str) -> np.ndarray:
        return AudioFile(str(next((data / corpus / "audio").glob(f"{name}.*")))).read().at(RATE)

    def clip(corpus: str, name: str) -> tuple[str, np.ndarray]:
        return read_transcripts(data / corpus / "text")[name], audio(corpus, name)

    silly, spiteful, come = (
        clip("librispeech-other", name)
        for name in ("1688-142285-0002", "3331-159605-0004", "3005-163389-0007")
    )
    chinese, rain = clip("aishell-zh", "BAC009S0150W0292"), audio("esc10", "1-17367-A")
    spoken = SPOKEN, speak("ljspeech", SPOKEN)

    rewordings = [("red", "green", None), ("kitchen", None, None), (None, "new", "left the")]
    for anchor in (edits.rewording(SPOKEN, *change) for change in rewordings):
        said = speak("ljspeech", anchor["transcript_target"])
        yield Example(anchor["edit_type"], *spoken, said, [anchor])
    # Whisper's times run early, and the syllable before must stay whole.
    cut = chinese[1][: edits.word_span(chinese[1], "zh", "下").start + RATE // 6]
    yield Example(
        "delete_zh", *chinese, cut, [edits.rewording(chinese[0], "下半年", None)], None, "zh"
    )

    voice = {"type": "speaker", "target_speaker": "3331"}
    same_speaker = audio("librispeech-other", "3331-159605-0007")
    imitation = spiteful[0], speak("john", spiteful[0].capitalize())
    yield Example("to_3331", *imitation, spiteful[1], [voice], same_speaker)

    faster, higher = (
        edits.prosody("speed", direction="faster"),
        edits.prosody("pitch", direction="higher"),
    )
    slower, lower = faster | {"direction": "slower"}, higher | {"direction": "lower"}
    yield Example("faster", *silly, edits.resynthesized(silly[1], 0.85), [faster])
    yield Example(
        "slower_zh", *chinese, edits.resynthesized(chinese[1], 1.15), [slower], None, "zh"
    )
    raised = edits.resynthesized(silly[1], semitones=2)
    yield Example("higher", *silly, raised, [higher])
    yield Example("lower", *spiteful, edits.resynthesized(spiteful[1], semitones=-2), [lower])
    for source, word in ((silly, "thought"), (spoken, "red")):
        oracle = edits.stressed(source[1], edits.word_span(source[1], "en", word))
        yield Example(
            f"stress_{word}", *source, oracle, [edits.prosody("stress", stress_words=[word])]
        )

    rainy = edits.with_noise(come[1], rain, 12)
    yield Example("denoise", come[0], rainy, come[1], [edits.ENHANCEMENT], come[1])
    yield Example("outdoor", *come, rainy, [OUTDOOR])
    in_room = edits.reverberated(silly[1], audio("rir-openair", "living_room_1"))
    # That response itself falls from -5 to -25 dB at a pace of 60 dB in 0.125 s.
    yield Example("living_room", *silly, in_room, [edits.room("living_room", 0.05, 0.18)])
    in_hall = edits.reverberated(spoken[1], edits.ideal_room(1.1))
    yield Example("hall", *spoken, in_hall, [edits.room("large_hall", 0.8, 1.5)])

    green = edits.rewording(SPOKEN, "red", "green")
    said = edits.resynthesized(speak("ljspeech", green["transcript_target"]), 1.3)
    yield Example("green_slower", *spoken, said, [green, slower])
    yield Example("happy_higher", *silly, raised, [JUDGED["emotion"], higher])
    for name, anchor in JUDGED.items():
        yield Example(name, *silly, raised, [anchor])


def save_scene_stand_in(folder: Path, rainy: Path, dry: Path) -> None:
    """A random spectrogram transformer whose `Rain` output is set to tell the two files apart."""
    import torch
    import transformers

    labels = [label for group in SCENES.values() for label in group]
    config = transformers.ASTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        max_length=200,
        id2label=dict(enumerate(labels)),
    )
    torch.manual_seed(0)
    model = transformers.ASTForAudioClassification(config).eval().requires_grad_(False)
    extractor = transformers.ASTFeatureExtractor(max_length=200)
    clips = [AudioFile(str(path)).read().samples for path in (rainy, dry)]
    features = extractor(clips, sampling_rate=RATE, return_tensors="pt")
    wet, plain = model.classifier.layernorm(model.base_model(**features).pooler_output)
    head, rain = model.classifier.dense, labels.index("Rain")
    head.weight[:], head.bias[:] = 0, -5
    head.weight[rain] = 6 * (wet - plain) / (wet - plain).square().sum()
    head.bias[rain] = -5 - head.weight[rain] @ plain
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)


def main(data: Path, root: Path) -> None:
    if not (root / "data").exists():
        edits.write_benchmark(root, list(examples(data)), ".wav", SYSTEMS)
        outdoors = [root / "outputs" / name / "acoustic_editing/outdoor.wav" for name in SYSTEMS]
        save_scene_stand_in(root / "scene_stand_in", *outdoors)
    (root / "models.yaml").write_text("base: light\nscene: scene_stand_in\n")
    edited = (root / "outputs/oracle/emotion_editing/emotion.wav").read_bytes()

    def answer(request: Request) -> Response:
        score = 3 * (request.audio == edited)
        scores = {"target_style_score": score, "event_scores": {"laugh": score}}
        return saying({"predicted_emotion": "happy" if score else "neutral", **scores})

    with LoopbackJudge(answer) as judge:
        os.environ.update(judge.environment)
        for system in SYSTEMS:
            outputs = ["--output-root", str(root / "outputs" / system)]
            models = ["--models", str(root / "models.yaml"), "--num_workers", "0"]
            speech_edit.main(["--task", "all", "--root", str(root), *outputs, *models])
    print(
        "\n| Task | Samples | Oracle: target | Oracle: joint | Copy: target | Sources preserved |"
    )
    for task in TASKS:
        files = (root / "eval_results" / name / task / "full/latest.json" for name in SYSTEMS)
        oracle, copy = (json.loads(file.read_bytes())["details"] for file in files)
        cells = [
            passes(oracle, "target_success"),
            passes(oracle, "joint_success"),
            passes(copy, "target_success"),
            passes(oracle, "source_preservation_pass"),
        ]
        print(f"| {task.removesuffix('_editing')} | {len(oracle)} | {' | '.join(cells)} |")
    report_floor(data / "librispeech-other", "en", root)
    report_floor(data / "aishell-zh", "zh", root)


def report_floor(corpus: Path, language: str, root: Path) -> None:
    """How many of a corpus's clips pass preservation with no edit at all."""
    rows = (
        {"sample_id": name, "audio_path": f"{corpus.absolute()}/audio/{name}.flac"}
        | {"transcript": text, "language": language, "anchor": {}}
        for name, text in read_transcripts(corpus / "text").items()
    )
    samples = root / f"floor_{language}.jsonl"
    samples.write_text("".join(json.dumps(row) + "\n" for row in rows))
    files = ["--root", str(root), "--samples-file", str(samples), "--output-dir", str(corpus)]
    with redirect_stdout(io.StringIO()):
        flags = ["--task", "content_editing", "--models", "light", "--model-name", "unedited"]
        speech_edit.main([*flags, *files, "--num_workers", "0"])
    latest = root / "eval_results/unedited/content_editing" / samples.stem / "latest.json"
    details = json.loads(latest.read_bytes())["details"]
    print(f"{corpus.name}: {passes(details, 'source_preservation_pass')} of {len(details)}")


def passes(rows: list[dict], key: str) -> str:
    """Official / corrected."""
    official = sum(bool(row[key]) for row in rows)
    return f"{official} / {sum(bool(row['corrected'][key]) for row in rows)}"


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
