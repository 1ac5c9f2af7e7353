"""The adapters in a real training run. By hand, clip n of the five has a peak of 2^-n."""

import io

import pytest
import soundfile
import torch
from torch.utils.data import DataLoader

import versa

lightning = pytest.importorskip("lightning.pytorch", reason="needs the extra `lightning`")

WAVE = torch.tensor([1.0, -1.0]).repeat(400)
CLIPS = [{"key": f"u{n}", "clip": WAVE * 2.0**-n, "length": 400 + 100 * n} for n in range(5)]


@versa.metric(better="higher")
def peak(pred_x):
    if len(pred_x) == 500:
        raise versa.CannotScore("unlucky")
    return pred_x.max()


def test_values_and_worst_clips_reach_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    from versa.training.lightning import VersaCallback
    from versa.training.torchmetrics import VersaMetric

    class Halver(lightning.LightningModule):
        """Each epoch's one step halves its gain."""

        def __init__(self):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.tensor(1.0))
            self.metric = VersaMetric([peak], key="peak", fs=16000)

        def training_step(self, batch, _):
            return self.gain**2

        def validation_step(self, batch, _):
            pred = self.gain * batch["clip"]
            self.metric(pred, lengths=batch["length"])
            self.log("by_metric", self.metric, batch_size=len(pred))
            return {"pred": pred, "lengths": batch["length"], "keys": batch["key"], "loss": pred}

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.25)

    logger = lightning.loggers.TensorBoardLogger(tmp_path)
    best = lightning.callbacks.ModelCheckpoint(tmp_path, monitor="val/peak", mode="min")
    callbacks = [VersaCallback([peak], worst=2, fs=16000), best]
    trainer = lightning.Trainer(max_epochs=2, logger=logger, callbacks=callbacks, accelerator="cpu")
    trainer.fit(Halver(), DataLoader(CLIPS, 5), DataLoader(CLIPS, 2))

    events = EventAccumulator(logger.log_dir, {"audio": 0, "scalars": 0}).Reload()
    mean = (1 + 1 / 4 + 1 / 8 + 1 / 16) / 4
    for tag, expected in (("val/peak", mean), ("by_metric", mean)):
        assert [each.value for each in events.Scalars(tag)] == [expected / 2, expected / 4]
    assert [each.value for each in events.Scalars("val/peak_failed")] == [1, 1]
    assert "epoch=1" in best.best_model_path
    for number, (length, top) in enumerate([(800, 1 / 64), (700, 1 / 32)], start=1):
        logged = events.Audio(f"val/peak_worst/{number}")[-1].encoded_audio_string
        clip, rate = soundfile.read(io.BytesIO(logged))
        assert (len(clip), rate, clip.max()) == (length, 16000, pytest.approx(top, abs=1e-4))


def test_in_a_collection_with_its_peer():
    from torchmetrics import MetricCollection
    from torchmetrics.audio import ScaleInvariantSignalNoiseRatio

    from versa.training.torchmetrics import VersaMetric

    ours = VersaMetric(["signal_metric"], fs=16000)
    both = MetricCollection({"ours": ours, "peer": ScaleInvariantSignalNoiseRatio()}).clone()
    generator = torch.Generator().manual_seed(0)
    for count in (3, 1):
        clean, noise = torch.randn(2, count, 4000, generator=generator) / 10
        batch = both(clean + noise / count, clean)
        assert batch["si_snr"].item() == pytest.approx(batch["peer"].item(), abs=1e-3)
    pooled = both.compute()
    assert pooled["si_snr"].item() == pytest.approx(pooled["peer"].item(), abs=1e-3)
    with pytest.raises(versa.Refusal, match="cannot be merged"):
        ours.merge_state(both["ours"])
    both.reset()
    assert both["ours"].scorer.summary()["items"] == 0
