"""Rebuild the default emphasis detector's weights, versa/models/emphasis/v2.npz.

    pip install piper-tts
    python -m tools.emphasis.fit_emphasis_detector LIBRISPEECH_AUDIO WORK_FOLDER

LIBRISPEECH_AUDIO holds test-other clips of the readers in `emphasis_speech.FITTED_READERS`.
WORK_FOLDER keeps the synthesised speech and word times; Piper samples its prosody, so a fresh
folder gives slightly different weights. No recording with real emphasis is used.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from tools.emphasis.emphasis_examples import Example, examples_of, sentences_of
from tools.emphasis.emphasis_speech import FITTED_READERS, read_aloud, synthesised
from tools.samples.piper_voices import VOICES
from versa.io.cache import Cache, use_cache
from versa.models.emphasis.builtin import CUE_WEIGHTS_FILE, WEIGHTS_FILE
from versa.models.emphasis.cue_network import CueNetwork
from versa.models.emphasis.cues import Table, centred, softly_clipped
from versa.models.emphasis.tune_network import Member, TuneNetwork, inputs_of

# The threshold flags at most this share of the words that the readers read.
_FALSE_ALARM_RATE = 0.02
_STEPS, _BATCH = 1500, 128
_INPUT_NOISE = 0.3


def fit_detector(examples: Sequence[Example]) -> TuneNetwork:
    """The mean of several networks. Each leaves some speakers out, and those set the threshold."""
    originals = [example.measured for example in examples if example.tune is None]
    places = np.concatenate([centred(measured.places) for measured in originals])
    cues = np.concatenate([measured.cues for measured in originals])
    ridge = 5 * np.eye(places.shape[1])
    expectation = np.linalg.solve(places.T @ places + ridge, places.T @ cues).astype(np.float64)
    tables = [inputs_of(example.measured, expectation) for example in examples]
    mean, scale = np.concatenate(tables).mean(axis=0), np.concatenate(tables).std(axis=0)
    tables = [softly_clipped((table - mean) / scale) for table in tables]

    first = CueNetwork.read(CUE_WEIGHTS_FILE)
    network, unheard = TuneNetwork(first, expectation, mean, scale, 0, torch.nn.ModuleList()), []
    for fold, reader in enumerate(FITTED_READERS):
        left_out = {reader, list(VOICES)[fold]}
        kept = [at for at, example in enumerate(examples) if example.speaker not in left_out]
        member = _train([tables[at] for at in kept], [examples[at] for at in kept], seed=fold)
        network.members.append(member.double())
        alone = replace(network, members=network.members[-1:])
        own = [example for example in examples if example.speaker in left_out]
        tried = [example for at, example in enumerate(own) if example.tune is None or at % 8 == 0]
        unheard += [(example, alone.margins(example.measured)) for example in tried]

    read = [scores for e, scores in unheard if e.tune is None and e.speaker in FITTED_READERS]
    threshold = float(np.quantile(np.concatenate(read), 1 - _FALSE_ALARM_RATE))
    _report(unheard, threshold)
    return replace(network, threshold=threshold)


def _train(tables: Sequence[Table], examples: Sequence[Example], seed: int) -> Member:
    torch.manual_seed(seed)
    by_length = defaultdict(list)
    for table, example in zip(tables, examples, strict=True):
        labels = np.isin(np.arange(len(table)), example.stressed)
        by_length[len(table)].append(np.column_stack([table, labels]))
    groups = [torch.tensor(np.array(group), dtype=torch.float32) for group in by_length.values()]
    sizes = torch.tensor([float(len(group)) for group in groups])
    width = tables[0].shape[1]
    is_heard = torch.arange(width) < width - examples[0].measured.places.shape[1]
    member = Member(width)
    optimiser = torch.optim.AdamW(member.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, _STEPS)
    for choice in torch.multinomial(sizes, _STEPS, replacement=True):
        batch = groups[choice][torch.randint(len(groups[choice]), (_BATCH,))]
        words, wanted = batch[..., :-1], batch[..., -1]
        # Noise spreads the weights over many cues, as real speech will not match any one.
        log_odds = member(words + _INPUT_NOISE * is_heard * torch.randn_like(words))
        loss = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, wanted)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return member


def _report(unheard: Sequence[tuple[Example, np.ndarray]], threshold: float) -> None:
    print(f"Threshold {threshold:.2f}. On speakers that a network was not fitted to:")
    for tune in dict.fromkeys(example.tune for example, _ in unheard):
        own = [(e.stressed, scores > threshold) for e, scores in unheard if e.tune == tune]
        neutral = np.concatenate([flags for stressed, flags in own if not stressed])
        line = f"{tune or 'as spoken':>15}: {neutral.mean():.1%} of neutral words"
        if emphatic := [(stressed, flags) for stressed, flags in own if stressed]:
            hits = sum(flags[stressed].sum() for stressed, flags in emphatic)
            f1 = 2 * hits / sum(len(stressed) + flags.sum() for stressed, flags in emphatic)
            line += f"; with focus, F1 {f1:.2f}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("librispeech_audio", type=Path)
    parser.add_argument("work_folder", type=Path)
    arguments = parser.parse_args()
    with use_cache(Cache(arguments.work_folder / "cache")):
        voices = sentences_of(synthesised(arguments.work_folder / "piper"))
        readers = sentences_of(read_aloud(arguments.librispeech_audio, FITTED_READERS))
        examples = [*examples_of(voices, 40, seed=1), *examples_of(readers, 160, seed=2)]
    fit_detector(examples).write(WEIGHTS_FILE)


if __name__ == "__main__":
    main()
