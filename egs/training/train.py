"""Train a tiny denoiser on the bundled clips, and score its checkpoints as it learns.

python egs/training/train.py runs
versa compare runs/step*.jsonl --steps --metrics si_snr noise_left_db --html runs/curves.html
versa compare runs/step0.jsonl runs/step60.jsonl --metrics si_snr --fail_on worse
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch.nn.utils.rnn import pad_sequence

import versa

CLIPS = sorted((Path(__file__).resolve().parents[1] / "sample" / "gt").iterdir())
RATE, STEPS = 16000, 60


@versa.metric(better="lower", label="Noise left", unit="dB", digits=1)
def noise_left_db(pred_x: np.ndarray, gt_x: np.ndarray) -> float:
    """The level of what differs from the clean speech."""
    return 10 * np.log10(np.mean((pred_x - gt_x) ** 2))


def main(folder: Path) -> None:
    torch.manual_seed(0)
    # Each clip's first second is for training. Its other seconds, in halves, are for validation.
    clips = [torch.tensor(soundfile.read(path, dtype="float32")[0]) for path in CLIPS]
    training = torch.stack([clip[:RATE] for clip in clips])[:, None]
    pieces = [piece for clip in clips for piece in clip[RATE:].chunk(2)]
    clean, lengths = pad_sequence(pieces, batch_first=True)[:, None], list(map(len, pieces))
    noisy = clean + 0.05 * torch.randn_like(clean)

    network = torch.nn.Conv1d(1, 1, 15, padding="same", bias=False)
    torch.nn.init.dirac_(network.weight)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    scorer = versa.Scorer(["signal_metric", noise_left_db], fs=RATE, keep_rows=True)
    for step in range(STEPS + 1):
        if step % 20 == 0:
            scorer.reset()
            with torch.no_grad():
                for batch in (slice(0, 8), slice(8, None)):
                    scorer(network(noisy[batch]), clean[batch], lengths=lengths[batch])
            si_snr = scorer.summary()["metrics"]["si_snr"]
            print(f"step {step}: SI-SNR {si_snr['value']:.1f} dB on {si_snr['scored']} clips")
            scorer.results().save(folder / f"step{step}.jsonl")
        loss = (network(training + 0.05 * torch.randn_like(training)) - training).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs"))
