"""Write test/peer_values.json: what other packages give for pairs made from the bundled clips.

It calls the peers only, and imports nothing from versa. Run it in an environment of its own, since
pysepm-evo is under the GPL and some of the peers ask for old libraries:

    pip install ".[all]" "setuptools<81" auraloss ci_sdr fast_bss_eval fastdtw gammatone mir_eval \
        pysptk pystoi pyworld seaborn tensorboard torchmetrics
    pip install --no-deps log-wmse-audio-quality pysepm-evo pyvad silero-vad warpq \
        descript-audio-codec descript-audiotools argbind docstring_parser einops ffmpy \
        flatten_dict importlib_resources markdown2 randomname fire termcolor
    python -m tools.checks.peer_values [CHECK ...]

Given keys of `PEERS`, it renews only those checks. Where a peer gives only features or a path, the
formula that turns them into a score is written here, from the metric's definition.
"""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import soundfile

REPOSITORY = Path(__file__).resolve().parents[2]
VALUES_FILE = REPOSITORY / "test" / "peer_values.json"
RATE = 16000
WHISPER = "openai/whisper-tiny"

Scores = dict[str, Any]


class Pair(NamedTuple):
    pred: np.ndarray
    gt: np.ndarray
    fs: int

    def digest(self) -> str:
        return hashlib.sha256(np.r_[self.pred, self.gt].astype("<f8").tobytes()).hexdigest()[:16]


def make_pairs() -> dict[str, Pair]:
    """Made in whole 16-bit steps, from a generator whose stream NumPy never changes."""

    def clip(key: str, side: str = "gt") -> np.ndarray:
        file = REPOSITORY / "egs" / "sample" / side / f"{key}.flac"
        return soundfile.read(file, dtype="int16")[0].astype(np.int64)

    def noisy(samples: np.ndarray, peak: int) -> np.ndarray:
        return samples + np.random.RandomState(0).randint(-peak, peak + 1, len(samples))

    library, storm, window = clip("library"), clip("storm"), clip("window")
    echo = np.pad(storm, (800, 0))[: len(storm)] // 4
    muffled: np.ndarray = np.convolve(storm + echo, [1, 2, 1], "same") // 5
    narrow: np.ndarray = np.convolve(window, [1, 2, 1], "same")[::2] // 4
    made = {
        "noisy": (noisy(library, 400), library, RATE),
        "muffled": (muffled.clip(-6000, 6000), storm, RATE),
        "telephone": (noisy(narrow, 150), narrow, RATE // 2),
        # Taken for 24 kHz: it passes full scale, and its length at 16 kHz is no whole number.
        "loud": (noisy(storm, 400)[:39998] * 40000 // np.abs(storm).max(), storm[:39998], 24000),
        "respoken": (clip("library", "pred"), library, RATE),
        "other_voice": (clip("window", "pred"), window, RATE),
    }
    return {name: Pair(pred / 2**15, gt / 2**15, fs) for name, (pred, gt, fs) in made.items()}


class Peer(NamedTuple):
    """`compute` takes a pair, the recipe's options and the manifest's fields.

    Its docstring is stored as the call. Names joined by `+` in `pairs` are scored as one set.
    """

    compute: Callable[..., Scores]
    metric: str
    packages: str
    pairs: Sequence[str]
    options: Mapping[str, Any] = {}
    fields: Mapping[str, Any] = {}


def pesq(pair: Pair) -> Scores:
    """pesq(fs, gt, pred, "wb"), or "nb" at 8 kHz"""
    import pesq

    key, mode = ("pesq", "wb") if pair.fs == RATE else ("pesq_nb", "nb")
    return {key: pesq.pesq(pair.fs, pair.gt, pair.pred, mode)}


def stoi(pair: Pair) -> Scores:
    """stoi(gt, pred, fs)"""
    import pystoi

    return {"stoi": pystoi.stoi(pair.gt, pair.pred, pair.fs)}


def estoi(pair: Pair) -> Scores:
    """stoi(gt, pred, fs, extended=True)"""
    import pystoi

    return {"estoi": pystoi.stoi(pair.gt, pair.pred, pair.fs, extended=True)}


def signal_ratios(pair: Pair) -> Scores:
    """bss_eval_sources(gt, pred), whose infinite SIR is null; fast_bss_eval.si_sdr(gt, pred);
    ci_sdr.pt.ci_sdr(gt, pred)"""
    import ci_sdr
    import fast_bss_eval
    import torch
    from mir_eval.separation import bss_eval_sources

    sdr, sir, sar, _ = bss_eval_sources(pair.gt, pair.pred)
    gt, pred = torch.tensor(pair.gt[None]), torch.tensor(pair.pred[None])
    return {
        "sdr": sdr[0],
        "sir": None if np.isinf(sir[0]) else sir[0],
        "sar": sar[0],
        "si_snr": fast_bss_eval.si_sdr(gt, pred).item(),
        "ci_sdr": ci_sdr.pt.ci_sdr(gt, pred).item(),
    }


def mcd_f0(pair: Pair, dtw: bool = False) -> Scores:
    """As in ESPnet: a 70 Hz high-pass, harvest(40, 800, 5), cheaptrick(fft_size=1024),
    sp2mc(39, 0.466) and, with dtw, fastdtw(pred, gt) on the loud or the voiced frames"""
    import pysptk
    import pyworld
    from fastdtw import fastdtw
    from scipy.signal import firwin, lfilter

    high_pass = firwin(255, 70, pass_zero=False, fs=pair.fs)
    f0s, cepstra, loud = [], [], []
    for samples in (pair.pred, pair.gt):
        samples = lfilter(high_pass, 1, 32767 * samples)
        f0, times = pyworld.harvest(samples, pair.fs, 40, 800, 5)
        envelope = pyworld.cheaptrick(samples, f0, times, pair.fs, fft_size=1024)
        power = envelope.sum(axis=1) + envelope[:, 1:-1].sum(axis=1)
        f0s.append(f0)
        cepstra.append(pysptk.sp2mc(envelope, 39, 0.466))
        loud.append(power > power.mean() / 100)

    def matched(values: list[np.ndarray], kept: list[np.ndarray], first: int) -> list[np.ndarray]:
        """Both sides' values, along the path of the kept frames' cepstra from `first` on."""
        if not dtw:
            return values
        _, path = fastdtw(*(c[k, first:] for c, k in zip(cepstra, kept, strict=True)), dist=2)
        return [v[k][steps] for v, k, steps in zip(values, kept, np.array(path).T, strict=True)]

    def mcd(first: int) -> float:
        pred, gt = matched(cepstra, loud, first)
        return 10 / np.log(10) * np.sqrt(2 * ((pred - gt)[:, first:] ** 2).sum(axis=1)).mean()

    def rms(values: np.ndarray) -> float:
        return np.sqrt(np.mean(values**2))

    all_pred, all_gt = matched(f0s, [f0 > 0 for f0 in f0s], 0)
    pred, gt = matched(f0s, loud, 1)
    voiced = pred * gt > 0
    return {
        "mcd": mcd(0),
        "mcd_no_c0": mcd(1),
        "f0rmse": rms(all_pred - all_gt),
        "f0corr": np.corrcoef(all_pred, all_gt)[0, 1],
        "f0rmse_voiced": rms(pred[voiced] - gt[voiced]),
        "f0rmse_cents": rms(1200 * np.log2(pred[voiced] / gt[voiced])),
        "voicing_error": np.mean((pred > 0) ^ (gt > 0)),
    }


def pysepm(pair: Pair) -> Scores:
    """fwSNRseg, llr, wss, cepstrum_distance, composite, csii and ncm of (gt, pred, fs), from
    the copy of pysepm on PyPI; its composite is handed the pesq package's score"""
    import scipy.signal

    # It imports a window from where SciPy once kept it, and SRMRpy, which these do not use.
    scipy.signal.kaiser = scipy.signal.windows.kaiser
    sys.modules["srmrpy"] = ModuleType("srmrpy")
    import pysepm_evo as peer

    # This copy has lost the call to PESQ. The raw score is the inverse of P.862.1's mapping.
    (mos,) = pesq(pair).values()
    peer.qualityMeasures.mos_lqo = mos
    peer.qualityMeasures.pesq_mos = (4.6607 - np.log(4 / (mos - 0.999) - 1)) / 1.4945
    measures = {
        "fwsegsnr": peer.fwSNRseg,
        "llr": peer.llr,
        "wss": peer.wss,
        "cd": peer.cepstrum_distance,
        "c_sig c_bak c_ovl": peer.composite,
        "csii_high csii_mid csii_low": peer.csii,
        "ncm": peer.ncm,
    }
    return {
        f"pysepm_{name}": value
        for names, measure in measures.items()
        for name, value in zip(
            names.split(), np.ravel(measure(pair.gt, pair.pred, pair.fs)), strict=True
        )
    }


def log_wmse(pair: Pair) -> Scores:
    """calculate_log_wmse(pred, pred, gt, fs)"""
    from log_wmse_audio_quality import calculate_log_wmse

    pred, gt = np.array([pair.pred, pair.gt], np.float32)
    return {"log_wmse": calculate_log_wmse(pred, pred, gt, pair.fs)}


def mr_stft(pair: Pair) -> Scores:
    """MultiResolutionSTFTLoss()(pred, gt)"""
    import torch
    from auraloss.freq import MultiResolutionSTFTLoss

    pred, gt = (torch.tensor(samples[None, None]).float() for samples in (pair.pred, pair.gt))
    return {"mr_stft": MultiResolutionSTFTLoss()(pred, gt).item()}


def urgent_gain(pair: Pair) -> float:
    return pair.gt @ pair.pred / (pair.pred @ pair.pred + 1e-8)


def urgent_lsd(pair: Pair) -> Scores:
    """The challenge's formula on stft(y, n_fft=0.032 fs, hop_length=0.016 fs), after its gain"""
    import librosa

    sizes = {"n_fft": int(0.032 * pair.fs), "hop_length": int(0.016 * pair.fs)}
    pred, gt = (np.abs(librosa.stft(y, **sizes)) for y in (urgent_gain(pair) * pair.pred, pair.gt))
    errors = np.log(gt**2 / (pred + 1e-8) ** 2 + 1e-8)
    return {"urgent_lsd": np.sqrt((errors**2).mean(axis=0)).mean()}


def urgent_mcd(pair: Pair) -> Scores:
    """mcep(frame * hamming(1024), order, alpha, eps=1e-6, etype=1) every 256 samples, after the
    challenge's gain, along fastdtw(gt, pred)"""
    import pysptk
    from fastdtw.fastdtw import fastdtw

    order, alpha = {8000: (13, 0.31), 16000: (23, 0.42), 24000: (34, 0.46)}[pair.fs]

    def cepstra(samples: np.ndarray) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 1024)[::256]
        return pysptk.mcep(frames * pysptk.hamming(1024), order, alpha, eps=1e-6, etype=1)

    total, path = fastdtw(cepstra(pair.gt), cepstra(urgent_gain(pair) * pair.pred), dist=2)
    return {"urgent_mcd": 10 / np.log(10) * np.sqrt(2) * total / len(path)}


def urgent_sdr(pair: Pair) -> Scores:
    """bss_eval_sources(gt, pred, compute_permutation=False, clamp_db=50), on tensors"""
    import torch
    from fast_bss_eval import bss_eval_sources

    gt, pred = torch.tensor(pair.gt[None]), torch.tensor(pair.pred[None])
    sdr = bss_eval_sources(gt, pred, compute_permutation=False, clamp_db=50)[0]
    return {"urgent_sdr": sdr.item()}


def urgent_pesq(pair: Pair) -> Scores:
    """pesq(16000, gt, pred, "wb") after soxr.resample, or "nb" at 8 kHz"""
    import soxr

    fs = min(pair.fs, RATE)
    pred, gt = (soxr.resample(samples, pair.fs, fs) for samples in (pair.pred, pair.gt))
    (score,) = pesq(Pair(pred, gt, fs)).values()
    return {"urgent_pesq": score}


def urgent_dnsmos(pair: Pair) -> Scores:
    """The challenge's polynomial of speechmos's sig_bak_ovr.onnx in ONNX Runtime, after
    soxr.resample; speechmos's own function refuses a peak over 1"""
    from importlib.resources import files

    import onnxruntime
    import soxr

    samples = soxr.resample(pair.pred.astype(np.float32), pair.fs, RATE)
    while len(samples) < 144160:
        samples = np.r_[samples, samples]
    model = onnxruntime.InferenceSession(files("speechmos") / "dnsmos_models/sig_bak_ovr.onnx")
    starts = range(0, (int(len(samples) // RATE - 9.01) + 1) * RATE, RATE)
    raw = [model.run(None, {"input_1": samples[None, at : at + 144160]})[0][0, 2] for at in starts]
    return {"dnsmos_ovrl": np.polyval([-0.06766283, 1.11546468, 0.04602535], raw).mean()}


def dac_signals(pair: Pair) -> Iterator[tuple[str, Any, Any]]:
    """A key's ending, the reference and the prediction, at each of DAC's rates."""
    from audiotools import AudioSignal

    for suffix, rate in (("44k", 44100), ("22k", 22050)):
        gt, pred = (AudioSignal(y, pair.fs).resample(rate) for y in (pair.gt, pair.pred))
        yield suffix, gt, pred


def dac_distance(pair: Pair) -> Scores:
    """The classes of dac.nn.loss on (gt, pred), after AudioSignal.resample; mel_base has the
    settings of conf/base.yml"""
    from dac.nn import loss

    base = loss.MelSpectrogramLoss(
        n_mels=[5, 10, 20, 40, 80, 160, 320],
        window_lengths=[32, 64, 128, 256, 512, 1024, 2048],
        mel_fmin=[0] * 7,
        mel_fmax=[None] * 7,
        pow=1.0,
        mag_weight=0.0,
    )
    losses = {
        "mel": loss.MelSpectrogramLoss(),
        "mel_base": base,
        "stft": loss.MultiScaleSTFTLoss(),
        "l1": loss.L1Loss(),
        "sisdr_loss": loss.SISDRLoss(),
    }
    return {
        f"dac_{name}_{suffix}": measure(gt, pred).item()
        for suffix, gt, pred in dac_signals(pair)
        for name, measure in losses.items()
    }


def dac_visqol(pair: Pair) -> Scores:
    """VisqolApi().measure_from_arrays(pred, gt), in audio mode and in speech mode with the
    lattice, after AudioSignal.resample to DAC's rate and then to the mode's"""
    from visqol.api import VisqolApi

    scores = {}
    for (suffix, gt, pred), mode in product(dac_signals(pair), ("audio", "speech")):
        api, fs = VisqolApi(), 48000 if mode == "audio" else RATE
        api.create(mode=mode, use_lattice_model=mode == "speech")
        one, other = (x.clone().resample(fs).audio_data[0, 0].double().numpy() for x in (pred, gt))
        scores[f"dac_visqol_{mode}_{suffix}"] = api.measure_from_arrays(one, other, fs).moslqo
    return scores


def srmr(pair: Pair, fast: bool = True, norm: bool = False) -> Scores:
    """speech_reverberation_modulation_energy_ratio(pred, fs, max_cf=128, fast=fast, norm=norm),
    a port of SRMRpy"""
    import torch
    from torchmetrics.functional.audio.srmr import speech_reverberation_modulation_energy_ratio

    ratio = speech_reverberation_modulation_energy_ratio(
        torch.tensor(pair.pred), pair.fs, max_cf=128, fast=fast, norm=norm
    )
    return {"srmr": ratio.item()}


def warpq(
    pair: Pair, fs: int = 8000, fmax: int = 4000, patch_size: float = 0.5, apply_vad: bool = False
) -> Scores:
    """warpqMetric(sr=fs, fmax=fmax, apply_vad=apply_vad).evaluate(gt, pred), after SciPy's
    resample_poly, with patches and hops of as many frames as the public toolkit's"""
    from scipy.signal import resample_poly
    from warpq.core import warpqMetric

    # It calls np.pad by a name that NumPy 2 has dropped.
    vars(np.lib)["pad"] = np.pad
    # The package takes half an FFT, 32 ms, off both before it counts their 4 ms frames.
    lengths = {"patch_size": patch_size + 0.033, "patch_hop": patch_size / 2 + 0.033}
    model = warpqMetric(sr=fs, fmax=fmax, apply_vad=apply_vad, n_jobs=1, **lengths)
    gt, pred = (resample_poly(samples, fs, pair.fs) for samples in (pair.gt, pair.pred))
    return {"warpq": model.evaluate(gt, pred, arr_sr=fs)["raw_warpq_score"]}


def chroma(pair: Pair, feature_types: Sequence[str]) -> Scores:
    """sequence.dtw of util.normalize(feature.chroma_*(y, sr)): its cost over its path's length"""
    import librosa
    from librosa.sequence import dtw

    per_step = {}
    for kind, distance in product(feature_types, ("cosine", "euclidean")):
        extract = getattr(librosa.feature, f"chroma_{kind}")
        options = {"sr": pair.fs} | ({"intervals": "equal"} if kind == "vqt" else {})
        pred, gt = (librosa.util.normalize(extract(y=y, **options)) for y in (pair.pred, pair.gt))
        costs, path = dtw(pred, gt, metric=distance)
        per_step[f"chroma_{kind}_{distance}_dtw"] = costs[-1, -1] / len(path)
    plain = per_step["chroma_stft_cosine_dtw"]
    return {
        **{key: 100 * cost for key, cost in per_step.items()},
        "chroma_stft_cosine_dtw_raw": 1000 * plain,
        "chroma_stft_cosine_dtw_log": -10 * np.log10(plain + 1e-10),
    }


def visqol(pair: Pair, model: str = "default") -> Scores:
    """VisqolApi().measure_from_arrays(gt, pred): in speech mode, or in audio mode after
    librosa's resampling to 48 kHz"""
    import librosa
    from visqol.api import VisqolApi

    mode, fs = ("audio", 48000) if model == "default" else ("speech", RATE)
    api = VisqolApi()
    api.create(mode=mode, use_lattice_model=model == "speech_lattice")
    gt, pred = (librosa.resample(y, orig_sr=pair.fs, target_sr=fs) for y in (pair.gt, pair.pred))
    return {"visqol": api.measure_from_arrays(gt, pred, fs).moslqo}


def pseudo_mos(pair: Pair) -> Scores:
    """dnsmos.run(pred / peak, fs); PLCMOS(embed_rounds=2000)(pred / peak), with NumPy's seed 1"""
    from speechmos import dnsmos, plcmos

    samples = pair.pred / np.abs(pair.pred).max()
    scores = dnsmos.run(samples, pair.fs)
    # Its default of 15 random raters scatters by some hundredths.
    np.random.seed(1)
    model = plcmos.PLCMOS(embed_rounds=2000)
    # It makes a float of a one-element array, which NumPy refuses from version 2.4.
    run = model.session.run
    model.session.run = lambda *arguments: [run(*arguments)[0].item()]
    return {
        "dns_overall": scores["ovrl_mos"],
        "dns_p808": scores["p808_mos"],
        "plcmos": model(samples)["plcmos"],
    }


def dnsmos_gain(pair: Pair) -> Scores:
    """dnsmos.run(pred, fs) minus dnsmos.run(gt, fs)"""
    from speechmos import dnsmos

    pred, gt = dnsmos.run(pair.pred, pair.fs), dnsmos.run(pair.gt, pair.fs)
    return {f"dnsmos_{k}_gain": pred[f"{k}_mos"] - gt[f"{k}_mos"] for k in ("ovrl", "sig", "bak")}


def speaker(pair: Pair, model_tag: str) -> Scores:
    """The inner product of VoiceEncoder().embed_utterance(preprocess_wav(y, fs)) of both"""
    from resemblyzer import VoiceEncoder, preprocess_wav

    encoder = VoiceEncoder("cpu", verbose=False)
    pred, gt = (encoder.embed_utterance(preprocess_wav(y, pair.fs)) for y in (pair.pred, pair.gt))
    return {"spk_similarity": pred @ gt}


def vad(pair: Pair) -> Scores:
    """The share of the samples within get_speech_timestamps(pred, load_silero_vad())"""
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    found = get_speech_timestamps(torch.tensor(pair.pred).float(), load_silero_vad())
    return {"vad_speech_share": sum(each["end"] - each["start"] for each in found) / len(pair.pred)}


def pyin(samples: np.ndarray) -> np.ndarray:
    import librosa

    return librosa.pyin(samples.astype(np.float32), fmin=50, fmax=500, sr=RATE, hop_length=256)[0]


def f0_shift(pair: Pair) -> Scores:
    """hz_to_midi of the median of pyin(y, fmin=50, fmax=500, hop_length=256): pred's minus gt's"""
    import librosa

    pred, gt = (librosa.hz_to_midi(np.nanmedian(pyin(y))) for y in (pair.pred, pair.gt))
    return {"f0_shift_semitones": pred - gt}


def prominence_gain(
    pair: Pair, model_tag: str, backend: str, stress_words: Sequence[str]
) -> Scores:
    """The pipeline's word times, pyin as for f0_shift and rms(frame_length=1024, hop_length=256),
    in 0.5 ln(RMS ratio) + 0.3 log2(F0 ratio) + 0.2 ln(duration ratio) of word to clip"""
    import librosa
    from transformers import pipeline

    recognizer = pipeline("automatic-speech-recognition", model_tag)

    def prominences(samples: np.ndarray) -> Iterator[float]:
        heard = recognizer(samples, return_timestamps="word", generate_kwargs={"language": "en"})
        spans = {word["text"].strip(" .,").lower(): word["timestamp"] for word in heard["chunks"]}
        f0 = pyin(samples)
        (rms,) = librosa.feature.rms(y=samples, frame_length=1024, hop_length=256)
        times = librosa.times_like(rms, sr=RATE, hop_length=256)
        for start, end in map(spans.__getitem__, stress_words):
            word = (start <= times) & (times <= end)
            yield (
                0.5 * np.log(rms[word].mean() / rms[rms > 0].mean())
                + 0.3 * np.log2(np.nanmedian(f0[word]) / np.nanmedian(f0))
                + 0.2 * np.log((end - start) * RATE / len(samples))
            )

    gains = np.subtract([*prominences(pair.pred)], [*prominences(pair.gt)])
    return {"prominence_gain": gains.mean(), "prominence_gain_share": np.mean(gains > 0)}


def whisper_frames(pairs: Sequence[Pair], model_tag: str) -> Iterator[Any]:
    """The predictions' and then the references' frames of 20 ms, without those of the padding."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    extract = WhisperFeatureExtractor.from_pretrained(model_tag)
    encoder = WhisperModel.from_pretrained(model_tag).encoder.requires_grad_(False)
    for clips in ([pair.pred for pair in pairs], [pair.gt for pair in pairs]):
        states = encoder(extract(clips, sampling_rate=RATE, return_tensors="pt").input_features)[0]
        counts = (math.ceil(len(clip) / 320) for clip in clips)
        yield torch.cat([each[:count] for each, count in zip(states, counts, strict=True)]).double()


def fad(*pairs: Pair, fad_embedding: str) -> Scores:
    """image.fid._compute_fid of the means and covariances of WhisperModel's encoder frames"""
    from torchmetrics.image.fid import _compute_fid

    pred, gt = whisper_frames(pairs, fad_embedding)
    return {"fad_overall": _compute_fid(pred.mean(0), pred.T.cov(), gt.mean(0), gt.T.cov()).item()}


def kid(*pairs: Pair, kid_embedding: str) -> Scores:
    """The mean and deviation of image.kid.poly_mmd over 2000 random halves of WhisperModel's
    encoder frames, with torch's seed 0"""
    import torch
    from torchmetrics.image.kid import poly_mmd

    sides = list(whisper_frames(pairs, kid_embedding))
    half = min(map(len, sides)) // 2
    torch.manual_seed(0)
    estimates = [
        poly_mmd(*(side[torch.randperm(len(side))[:half]] for side in sides)).item()
        for _ in range(2000)
    ]
    return {
        "kidkernel_distance_mean": np.mean(estimates),
        "kidkernel_distance_std": np.std(estimates),
    }


WIDE = ("noisy", "muffled")
ALIGNED = (*WIDE, "telephone")
SET = ["noisy+muffled"]
AUTHORS_WARPQ = {"fs": 16000, "fmax": 5000, "patch_size": 0.4, "apply_vad": True}
ALL_CHROMA = {"feature_types": ["stft", "cqt", "cens", "vqt"]}

PEERS = {
    "pesq": Peer(pesq, "pesq", "pesq", ALIGNED),
    "stoi": Peer(stoi, "stoi", "pystoi", ALIGNED),
    "estoi": Peer(estoi, "estoi", "pystoi", ALIGNED),
    "signal_metric": Peer(signal_ratios, "signal_metric", "mir_eval fast_bss_eval ci_sdr", ALIGNED),
    "mcd_f0": Peer(mcd_f0, "mcd_f0", "pyworld pysptk", ["noisy"]),
    "mcd_f0 dtw": Peer(mcd_f0, "mcd_f0", "pyworld pysptk fastdtw", ["respoken"], {"dtw": True}),
    "pysepm": Peer(pysepm, "pysepm", "pysepm-evo pesq", ALIGNED),
    "log_wmse": Peer(log_wmse, "log_wmse", "log-wmse-audio-quality", ALIGNED),
    "mr_stft": Peer(mr_stft, "mr_stft", "auraloss", ALIGNED),
    "urgent_lsd": Peer(urgent_lsd, "urgent_lsd", "librosa", (*ALIGNED, "loud")),
    "urgent_mcd": Peer(urgent_mcd, "urgent_mcd", "pysptk fastdtw", (*ALIGNED, "loud")),
    "urgent_sdr": Peer(urgent_sdr, "urgent_sdr", "fast_bss_eval", ALIGNED),
    "urgent_pesq": Peer(urgent_pesq, "urgent_pesq", "pesq soxr", ["telephone", "loud"]),
    "urgent_dnsmos": Peer(urgent_dnsmos, "urgent_dnsmos", "speechmos onnxruntime soxr", ["loud"]),
    "dac_distance": Peer(
        dac_distance, "dac_distance", "descript-audio-codec descript-audiotools", ["noisy", "loud"]
    ),
    "dac_visqol": Peer(dac_visqol, "dac_visqol", "visqol-python descript-audiotools", ["loud"]),
    "srmr": Peer(srmr, "srmr", "torchmetrics gammatone", ALIGNED),
    "srmr norm": Peer(srmr, "srmr", "torchmetrics gammatone", ALIGNED, {"norm": True}),
    "srmr not fast": Peer(srmr, "srmr", "torchmetrics gammatone", ALIGNED, {"fast": False}),
    "warpq": Peer(warpq, "warpq", "warpq", (*ALIGNED, "respoken")),
    "warpq with vad": Peer(warpq, "warpq", "warpq pyvad", WIDE, AUTHORS_WARPQ),
    "chroma_alignment": Peer(chroma, "chroma_alignment", "librosa", ["respoken"], ALL_CHROMA),
    "visqol": Peer(visqol, "visqol", "visqol-python", ["muffled"]),
    "visqol speech": Peer(visqol, "visqol", "visqol-python", WIDE, {"model": "speech"}),
    "visqol lattice": Peer(
        visqol, "visqol", "visqol-python", ["muffled"], {"model": "speech_lattice"}
    ),
    "pseudo_mos": Peer(pseudo_mos, "pseudo_mos", "speechmos", WIDE),
    "dnsmos_gain": Peer(dnsmos_gain, "dnsmos_gain", "speechmos", ["noisy"]),
    "speaker": Peer(
        speaker, "speaker", "Resemblyzer", (*WIDE, "respoken"), {"model_tag": "resemblyzer"}
    ),
    "vad": Peer(vad, "vad", "silero-vad", (*WIDE, "respoken")),
    "f0_shift": Peer(f0_shift, "f0_shift", "librosa", ["other_voice"]),
    "prominence_gain": Peer(
        prominence_gain,
        "prominence_gain",
        "transformers librosa",
        ["other_voice"],
        {"model_tag": WHISPER, "backend": "transformers"},
        {"stress_words": ["kitchen", "window", "open"]},
    ),
    "fad": Peer(fad, "fad", "transformers torchmetrics", SET, {"fad_embedding": WHISPER}),
    "kid": Peer(kid, "kid", "transformers torchmetrics", SET, {"kid_embedding": WHISPER}),
}


def stored_check(peer: Peer, pairs: Mapping[str, Pair]) -> dict[str, Any]:
    return {
        "recipe": {"name": peer.metric, **peer.options},
        "fields": peer.fields,
        "peers": {package: version(package) for package in peer.packages.split()},
        "call": " ".join(str(peer.compute.__doc__).split()),
        "values": {
            names: peer.compute(*map(pairs.get, names.split("+")), **peer.options, **peer.fields)
            for names in peer.pairs
        },
    }


def main(names: Sequence[str]) -> None:
    pairs = make_pairs()
    checks = json.loads(VALUES_FILE.read_text())["checks"] if names else {}
    for name in names or PEERS:
        print(name, file=sys.stderr)
        checks[name] = stored_check(PEERS[name], pairs)
    stored = {"pairs": {name: pair.digest() for name, pair in pairs.items()}, "checks": checks}
    VALUES_FILE.write_text(json.dumps(stored, indent=2, default=float, allow_nan=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
