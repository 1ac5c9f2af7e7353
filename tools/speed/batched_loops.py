"""One step of a plain batched loop over each network: pad with zeros, run, fetch the result.

Each takes versa's model only for its loaded network. Nothing keeps the padding out of a result, so
these show how fast the network can go, and their values are not used.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from versa.dsp.mel import mel_filters
from versa.io.audio import Clip
from versa.models.asr.whisper import TransformersWhisper
from versa.models.padding import padded
from versa.models.runtime import device, load_transformers_part, quiet_transformers

RATE = 16000

Signals = list[np.ndarray]
Step = Callable[[Any, Signals], Any]


def _audio(model: Any, signals: Signals) -> torch.Tensor:
    return padded(signals, device(model.use_gpu))


def _whisper_inputs(model: Any, signals: Signals) -> tuple[Any, torch.Tensor]:
    network, extractor = TransformersWhisper(model.weights, model.use_gpu).network
    where = str(network.device)
    made = extractor(signals, sampling_rate=RATE, return_tensors="pt", device=where)
    return network, made.input_features.to(where)


def whisper(model: Any, signals: Signals) -> Any:
    network, features = _whisper_inputs(model, signals)
    with quiet_transformers():
        tokens = network.generate(features, language="en", num_beams=model.beam_size)
    return load_transformers_part("AutoTokenizer", model.weights).batch_decode(tokens)


def whisper_language(model: Any, signals: Signals) -> Any:
    network, features = _whisper_inputs(model, signals)
    return network.detect_language(features).cpu()


def ctc(model: Any, signals: Signals) -> Any:
    network, extractor, tokenizer = model.network
    inputs = extractor(signals, sampling_rate=RATE, return_tensors="pt", padding=True)
    return tokenizer.batch_decode(network(**inputs.to(network.device)).logits.argmax(-1).cpu())


def frames(model: Any, signals: Signals) -> Any:
    return model.network(_audio(model, signals)).last_hidden_state.cpu()


def x_vector(model: Any, signals: Signals) -> Any:
    network, extractor = model.network
    inputs = extractor(signals, sampling_rate=RATE, return_tensors="pt", padding=True)
    return network(**inputs.to(network.device)).embeddings.cpu()


def wavlm_ecapa(model: Any, signals: Signals) -> Any:
    wavlm, head = model.network
    layers = wavlm(_audio(model, signals), output_hidden_states=True).hidden_states
    return head(layers, [layers[0].shape[1]] * len(signals)).cpu()


def speechbrain_ecapa(model: Any, signals: Signals) -> Any:
    filterbank, normalize, encoder = model.network
    audio = _audio(model, signals)
    return encoder(normalize(filterbank(audio), audio.new_ones(len(audio)))).cpu()


def utmos(model: Any, signals: Signals) -> Any:
    encoder, panel, lstm, projection = model.network
    states = encoder(_audio(model, signals)).last_hidden_state
    rated = torch.cat([states, panel.expand(*states.shape[:2], -1)], dim=2)
    return projection(lstm(rated)[0]).mean(dim=1).cpu()


def sheet(model: Any, signals: Signals) -> Any:
    encoder, head = model.network
    return head(encoder(_audio(model, signals)).last_hidden_state).mean(dim=1).cpu()


def audiobox(model: Any, signals: Signals) -> Any:
    from audiobox_aesthetics.infer import make_inference_batch

    windows, masks, _, _ = make_inference_batch([torch.tensor(each[None]) for each in signals])
    audio, mask = (torch.stack(each).to(device(model.use_gpu)) for each in (windows, masks))
    return [axis.cpu() for axis in model.network({"wav": audio, "mask": mask}).values()]


def squim_objective(model: Any, signals: Signals) -> Any:
    return [score.cpu() for score in model.network(_audio(model, signals))]


def squim_subjective(model: Any, signals: Signals) -> Any:
    audio = _audio(model, signals)
    return model.network(audio, audio.roll(1, 0)).cpu()


def aasist(model: Any, signals: Signals) -> Any:
    repeated = [np.resize(each, model.design.nb_samp) for each in signals]
    return model.network(_audio(model, repeated)).cpu()


def _magnitudes(audio: torch.Tensor, fft_size: int) -> torch.Tensor:
    window = torch.hann_window(320, device=audio.device)
    return torch.stft(audio, fft_size, 160, 320, window, return_complex=True).abs().mT


def dnsmos_pro(model: Any, signals: Signals) -> Any:
    return model.network(_magnitudes(_audio(model, signals), 320).clip(1e-7).log10()[:, None]).cpu()


def nisqa(model: Any, signals: Signals) -> Any:
    audio, args = _audio(model, signals), model.network.args
    filters = mel_filters(RATE, args["ms_n_fft"], args["ms_n_mels"], args["ms_fmax"])
    mel = _magnitudes(audio, args["ms_n_fft"]) @ audio.new_tensor(filters)
    return model.network(list(20 * mel.clip(1e-4).log10())).cpu()


def own_batches(model: Any, signals: Signals) -> Any:
    """For a network that hears fixed windows, and so has no padding to leave in."""
    return model.compute([Clip(each.astype(np.float64), RATE) for each in signals])
