"""The bundled protocols, on files laid out as each benchmark's are."""

import json
import re
import shutil
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile
import yaml
from helpers import RATE, SAMPLE, TINY_WHISPER, read_rows, read_summary, sample_speech, write_audio
from scipy import signal
from stand_ins.wavlm_ecapa import save_checkpoint

import versa
from versa.bin import aggregate_results, scorer
from versa.engine.recipe import bundled_recipes, load_recipe
from versa.engine.steps import plan_steps
from versa.scorer_shared import all_metrics

pytestmark = pytest.mark.usefixtures("toys")

PROTOCOLS = sorted((bundled_recipes() / "protocols").glob("*.yaml"))
TEXTS = {"garden": "She planted three rows of beans behind the garden wall.", "storm": "A storm."}


def score(capsys, protocol, flags):
    common = ["--score_config", protocol, "--output_file", "out", "--num_workers", "0"]
    status = scorer.main([*common, *flags.split()])
    return status, "".join(capsys.readouterr())


@pytest.mark.parametrize("path", PROTOCOLS, ids=lambda path: path.stem)
def test_each_figure_and_rank_is_a_score_of_its_recipe(path):
    recipe = load_recipe(f"protocols/{path.stem}")
    steps = plan_steps(recipe.metrics, all_metrics(), recipe.language)
    scores = {out.key for step in steps for out in step.outputs if out.reduction and out.better}
    figures = {figure["key"] for figure in recipe.protocol["figures"].values()}
    assert recipe.protocol["name"] == path.stem
    assert figures <= scores
    assert {key for keys in recipe.ranking.values() for key in keys} in (set(), figures)


def heard_as_seed_tts_eval_does(path):
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    from versa.models.asr.whisper import whisper_weights

    folder = whisper_weights(TINY_WHISPER).fetch().path
    processor = WhisperProcessor.from_pretrained(folder)
    samples, rate = soundfile.read(path)
    samples = signal.resample(samples, int(len(samples) * RATE / rate))
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    tokens = model.generate(features, language="english", task="transcribe")
    return processor.batch_decode(tokens, skip_special_tokens=True)[0]


def test_seed_tts_with_small_models(capsys):
    prompt = np.column_stack([sample_speech("ferry"), -sample_speech("ferry")])
    write_audio(Path("en/prompt-wavs/p.wav"), prompt)
    lines = (f"{key}|Our ferry.|prompt-wavs/p.wav|{text}\n" for key, text in TEXTS.items())
    Path("en/meta.lst").write_text("".join(lines) + "lost|Our ferry.|prompt-wavs/p.wav|Gone.")
    outputs = {key: signal.resample_poly(sample_speech(key, "pred"), 3, 2) for key in TEXTS}
    outputs["storm"] = np.r_[outputs["storm"], np.zeros(28 * 24000), outputs["garden"]]
    for key, samples in outputs.items():
        write_audio(Path(f"wavs/{key}.wav"), samples, 24000)
    checkpoint = save_checkpoint(Path("wavlm_large_finetune.pth"))

    flags = f"--manifest en/meta.lst --pred wavs --set whisper_wer.model_tag={TINY_WHISPER}"
    status, printed = score(capsys, "protocols/seed_tts_en", flags)

    def plain(text):
        return re.sub(r"[^\w\s']", "", text).lower()

    heard = {key: heard_as_seed_tts_eval_does(f"wavs/{key}.wav") for key in TEXTS}
    wer = np.mean([jiwer.wer(plain(TEXTS[key]), plain(heard[key])) for key in TEXTS])
    model = versa.speaker_model_setup(str(checkpoint))
    sim = np.mean(
        [
            versa.speaker_metric(model, *soundfile.read(path)[:1], prompt[:, 0], 24000, RATE)[
                "spk_similarity"
            ]
            for path in sorted(Path("wavs").iterdir())
        ]
    )
    assert status == 0
    assert f"Protocol seed_tts_en: WER {100 * wer:.3f}%, SIM {sim:.3f}" in printed
    assert (
        "Not the official figure for WER: model_tag is openai/whisper-tiny, not "
        "openai/whisper-large-v3; 1 of 3 outputs are missing." in printed
    )
    assert read_rows("out")[1]["notes"]["whisper_wer"] == "only the first 30 s are transcribed"


def test_urgent_from_its_lists(data, capsys):
    pytest.importorskip("pesq")
    case = json.loads((data / "protocol-values" / "values.json").read_text())["urgent2025"][0]
    for name, line in {"enh.scp": data / case["pred"], "ref.scp": data / case["gt"]}.items():
        Path(name).write_text(f"fileid_1 {line}\n")
    Path("utt2lang").write_text("fileid_1 eng\n")
    Path("text").write_text("fileid_1 <not-available>\n")
    flags = "--pred enh.scp --gt ref.scp --text text --utt2lang utt2lang --only estoi,urgent_lsd"
    status, printed = score(capsys, "protocols/urgent2025", f"{flags} urgent_sdr")
    values = case["values"]
    assert (
        f"ESTOI {values['estoi']:.4f}, SDR {values['sdr']:.4f}, LSD {values['lsd']:.4f}" in printed
    )
    assert (status, "Not the official" in printed) == (0, False)
    assert read_rows("out")[0]["input"]["language"] == "eng"


def test_an_edited_copy_is_held_to_the_original_and_shards_merge(capsys):
    for side in ("gt", "coded"):
        Path(side).mkdir()
        for key in ("library", "storm"):
            shutil.copy(next((SAMPLE / side).glob(f"{key}.*")), side)
    recipe = yaml.safe_load((bundled_recipes() / "protocols" / "urgent2025.yaml").read_text())
    recipe["metrics"] = [{"name": "urgent_lsd", "compensate_delay": True}, {"name": "urgent_sdr"}]
    recipe["metrics"] = [entry | {"channels": "mean"} for entry in recipe["metrics"]]
    Path("mine.yaml").write_text(yaml.safe_dump(recipe))
    for shard in "12":
        flags = f"--pred coded --gt gt --shard {shard}/2 --output_file part{shard}"
        assert "for SDR: this is one shard." in score(capsys, "mine.yaml", flags)[1]
    assert aggregate_results.main(["part1", "part2", "--output_file", "all"]) == 0
    (caveat,) = re.findall("Not the official.*", capsys.readouterr().out)
    assert caveat == "Not the official figure for LSD: compensate_delay is True, not False."
    assert f"all: {caveat}" in versa.compare({"all": "all", "again": "all"})["warnings"]


OWN_PROTOCOL = {"name": "own", "figures": {"CER": {"key": "text_cer"}}}


@pytest.mark.parametrize(
    ("language", "text", "flags", "reason"),
    [
        ("zh", "今天下雨 OK", (), None),
        ("en", "We call it 茶", (), None),
        ("zh", "It rains", (), "the texts are not in the language zh"),
        ("en", "今天下雨", (), "the texts are not in the language en"),
        (None, "It rains", ("--utt2lang", "all"), None),
        (None, "It rains", (), "2 of 2 items have no language"),
        (
            None,
            "It rains",
            ("--utt2lang", "some", "--shard", "1/2"),
            "1 of 2 items have no language",
        ),
    ],
)
def test_other_languages_are_not_official(run_scorer, language, text, flags, reason):
    Path("text").write_text(f"a {text}\nb {text}\n", encoding="utf-8")
    Path("all").write_text("a eng\nb eng\n")
    Path("some").write_text("a eng\nb\n")
    recipe = {"protocol": OWN_PROTOCOL, "language": language, "metrics": ["text_wer"]}
    run_scorer(recipe, "--text", "text", "--hyp", "text", "--num_workers", 0, *flags)
    departures = read_summary("out.jsonl")["protocol"]["figures"]["CER"]["departures"]
    assert departures == ([reason] if reason else [])


def test_an_item_with_two_outputs_is_not_official(clips, run_scorer):
    write_audio(Path("pred/a.flac"), np.tile([0.1, -0.1], 800))
    recipe = {"protocol": {"name": "own", "figures": {"Gap": {"key": "gap_samples"}}}}
    flags = (recipe | {"metrics": ["gap"]}, "--pred", "pred", "--gt", "gt", "--num_workers", 0)
    assert "for Gap: 1 items count twice, such as a, which" in run_scorer(*flags)[1]
    shutil.copy("pred/a.flac", "gt")
    assert "Not the official" not in run_scorer(*flags)[1]


def test_only_takes_what_a_derived_metric_reads_and_adds_to_a_resumed_file(clips, run_scorer, toys):
    recipe, flags = ["gap", "level", "doubled", "exotic"], ("--pred", "pred", "--no_cache")
    assert run_scorer(recipe, *flags, "--only", "doubled")[0] == 0
    assert list(read_summary("out.jsonl")["metrics"]) == ["level", "doubled"]
    toys()
    assert run_scorer(recipe, *flags, "--gt", "gt", "--only", "gap_samples", "--resume")[0] == 0
    assert list(read_summary("out.jsonl")["metrics"]) == ["gap_samples", "level", "doubled"]
    assert toys() == ["gap"] * 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--only levle", "does not write 'levle'. Did you mean 'level'?"),
        ("--set gain=2", "a change such as whisper_wer.model_tag=base"),
        ("--set gap.gain=2", "has no entry 'gap'. It has level."),
        ("--set level.gian=2", "Did you mean 'gain'?"),
        ("--set level.gain=[", "is not a valid YAML value"),
    ],
)
def test_wrong_flags(clips, run_scorer, flags, message):
    status, printed = run_scorer(["level"], "--pred", "pred", *flags.split())
    assert (status, message in printed) == (2, True), printed


def test_the_mean_of_rates_still_has_an_error_analysis(run_scorer, capsys):
    from versa.bin import errors

    Path("text").write_text("a one two three four\nb five\n")
    Path("hyp").write_text("a one two three four\nb fife\n")
    run_scorer([{"name": "text_wer", "pooling": "mean"}], "--text", "text", "--hyp", "hyp")
    assert read_summary("out.jsonl")["metrics"]["text_wer"]["value"] == (0 + 1) / 2
    assert errors.main(["out.jsonl"]) == 0
    assert "fife" in capsys.readouterr().out
