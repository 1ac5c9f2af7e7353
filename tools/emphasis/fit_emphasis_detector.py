"""Rebuild the built-in emphasis detector's weights, versa/models/emphasis/builtin.json.

    pip install piper-tts praat-parselmouth
    python -m tools.emphasis.fit_emphasis_detector LIBRISPEECH_AUDIO WORK_FOLDER

LIBRISPEECH_AUDIO holds test-other clips of the readers in `emphasis_speech.FITTED_READERS`.
WORK_FOLDER keeps the synthesised speech and word times; Piper samples its prosody, so a fresh
folder gives slightly different weights. No recording with real emphasis is used.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from tools.emphasis.emphasis_examples import Example, examples_of
from tools.emphasis.emphasis_speech import FITTED_READERS, read_aloud, synthesised
from tools.samples.piper_voices import VOICES
from versa.io.cache import Cache, use_cache
from versa.models.emphasis.builtin import (
    WEIGHTS_FILE,
    WEIGHTS_FORMAT,
    Network,
    inputs_of,
    softly_clipped,
)
from versa.models.emphasis.cues import Table, centred

# The threshold flags at most these shares of the words of neutral speech. Piper's is higher, as
# its sentences are short and its voices sometimes do stress a word.
_FALSE_ALARM_RATES = {FITTED_READERS: 0.02, tuple(VOICES): 0.05}

_HIDDEN_UNITS = 12
_STEPS, _BATCH = 1500, 128
_INPUT_NOISE = 0.3
_WEIGHT_DECAY = 2e-4


def fit_detector(examples: Sequence[Example]) -> Network:
    """The mean of several networks. Each leaves some speakers out, and those set the threshold."""
    originals = [example.measured for example in examples if not example.resynthesised]
    places = np.concatenate([centred(measured.places) for measured in originals])
    cues = np.concatenate([measured.cues for measured in originals])
    ridge = 5 * np.eye(places.shape[1])
    expectation = np.linalg.solve(places.T @ places + ridge, places.T @ cues).astype(np.float64)
    tables = [inputs_of(example.measured, expectation) for example in examples]
    mean, scale = np.concatenate(tables).mean(axis=0), np.concatenate(tables).std(axis=0)
    tables = [softly_clipped((table - mean) / scale) for table in tables]

    members, unheard = [], []
    for fold, reader in enumerate(FITTED_READERS):
        left_out = {reader, *list(VOICES)[fold :: len(FITTED_READERS)]}
        kept = [at for at, example in enumerate(examples) if example.speaker not in left_out]
        layers = _train([tables[at] for at in kept], [examples[at] for at in kept], seed=fold)
        members.append(Network(expectation, mean, scale, threshold=0, **layers))
        unheard += [(e, members[-1].scores(e.measured)) for e in examples if e.speaker in left_out]

    neutral = [
        (e.speaker, score) for e, scores in unheard if not e.resynthesised for score in scores
    ]
    threshold = max(
        np.quantile([score for speaker, score in neutral if speaker in speakers], 1 - rate)
        for speakers, rate in _FALSE_ALARM_RATES.items()
    )
    _report(unheard, threshold)
    return replace(
        members[0],
        hidden_weights=np.hstack([member.hidden_weights for member in members]),
        hidden_bias=np.hstack([member.hidden_bias for member in members]),
        output_weights=np.hstack([member.output_weights for member in members]) / len(members),
        output_bias=float(np.mean([member.output_bias for member in members])),
        threshold=threshold,
    )


def _train(tables: Sequence[Table], examples: Sequence[Example], seed: int) -> dict:
    """The layers of `Network.scores`, by projected gradient descent."""
    torch.manual_seed(seed)
    inputs = [torch.tensor(table, dtype=torch.float32) for table in tables]
    labels = [
        torch.tensor([float(word in example.stressed) for word in range(len(table))])
        for table, example in zip(tables, examples, strict=True)
    ]
    width = tables[0].shape[1]
    is_evidence = torch.arange(width) < width - examples[0].measured.places.shape[1]
    layers = {
        "hidden_weights": torch.rand(width, _HIDDEN_UNITS) ** 4 * 0.1,
        "hidden_bias": torch.randn(_HIDDEN_UNITS) * 0.5 - 0.5,
        "output_weights": torch.full((_HIDDEN_UNITS,), 0.5),
        "output_bias": torch.tensor(-1.0),
    }
    weights, bias, output, output_bias = (p.requires_grad_() for p in layers.values())
    optimiser = torch.optim.Adam(layers.values(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(len(inputs), (_BATCH,)).tolist()
        words = torch.cat([inputs[at] for at in batch])
        # Noise spreads the weights over many cues, as real speech will not match any one.
        words = words + _INPUT_NOISE * is_evidence * torch.randn_like(words)
        scores = torch.tanh(words @ weights + bias) @ output + output_bias
        wanted = torch.cat([labels[at] for at in batch])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, wanted)
        optimiser.zero_grad()
        (loss + _WEIGHT_DECAY * (weights.square().sum() + 0.05 * output.square().sum())).backward()
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            weights[is_evidence] = weights[is_evidence].clamp(min=0)
            output.clamp_(min=0)
    return {name: layer.detach().double().numpy()[()] for name, layer in layers.items()}


def _report(unheard: Sequence[tuple[Example, np.ndarray]], threshold: float) -> None:
    print(f"Threshold {threshold:.2f}. On speakers that a network was not fitted to:")
    for speaker in dict.fromkeys(example.speaker for example, _ in unheard):
        own = [(e, scores > threshold) for e, scores in unheard if e.speaker == speaker]
        neutral = np.concatenate([flags for e, flags in own if not e.resynthesised])
        emphatic = [(e.stressed, flags) for e, flags in own if e.stressed]
        hits = sum(flags[stressed].sum() for stressed, flags in emphatic)
        f1 = 2 * hits / sum(len(stressed) + flags.sum() for stressed, flags in emphatic)
        print(f"{speaker:>9}: {neutral.mean():.1%} of neutral words; resynthesised F1 {f1:.2f}")


def write_weights(network: Network, path: Path) -> None:
    rounded = {name: np.round(value, 4).tolist() for name, value in asdict(network).items()}
    text = json.dumps({"format": WEIGHTS_FORMAT, **rounded}, separators=(",", ":"))
    path.write_text(text + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("librispeech_audio", type=Path)
    parser.add_argument("work_folder", type=Path)
    arguments = parser.parse_args()
    with use_cache(Cache(arguments.work_folder / "cache")):
        examples = [
            *examples_of(synthesised(arguments.work_folder / "piper"), versions=8, seed=1),
            *examples_of(read_aloud(arguments.librispeech_audio, FITTED_READERS), 16, seed=2),
        ]
    write_weights(fit_detector(examples), WEIGHTS_FILE)


if __name__ == "__main__":
    main()
