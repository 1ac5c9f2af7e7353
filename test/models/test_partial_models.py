"""Models that lack some of their files, or keep them where Transformers 5 does.

A loopback server plays Hugging Face. A score is right if the whole model's folder gives it too.
"""

import hashlib
import json
import os
import shutil
import threading
from http.server import ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from helpers import RATE, TINY_WHISPER, sample_speech
from loopback_hub import HubHandler
from stand_ins.clap_score import save_clap
from stand_ins.clip_grounding import save_clip
from stand_ins.nli_consistency import save_nli

import versa
from versa.io.audio import Clip
from versa.io.cache import Cache, fingerprint, use_cache
from versa.models.asr.ctc import CtcRecognizer, ctc_weights
from versa.models.asr.faster_whisper import faster_whisper_model
from versa.models.asr.whisper import TransformersWhisper, whisper_weights
from versa.models.classifiers.audio_tagger import audio_tagger
from versa.models.classifiers.nli import NliClassifier, nli_weights
from versa.models.embedding.choice import frame_encoder
from versa.models.embedding.clap import ClapText, clap_weights
from versa.models.embedding.clip import ClipText, clip_weights
from versa.models.emphasis.word_links import word_links

NAME, COMMIT = "owner/model", "c" * 40
SPEECH = Clip(sample_speech(), RATE)
TEXT = "a kettle boils"
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_whisper(folder):
    shutil.copytree(whisper_weights(TINY_WHISPER).fetch().path, folder)


def save_wav2vec2(folder, model="Wav2Vec2ForCTC"):
    """Its layer norms, unlike the default group norm, leave the input's offset audible."""
    letters = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABCDEFGH"]
    config = transformers.Wav2Vec2Config(
        vocab_size=len(letters), conv_dim=[8] * 7, feat_extract_norm="layer", **SMALL
    )
    torch.manual_seed(0)
    getattr(transformers, model)(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({each: at for at, each in enumerate(letters)}))
    transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False),
        transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json"),
    ).save_pretrained(folder)


def save_bert(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TEXT.split()]
    config = transformers.BertConfig(vocab_size=len(words), **SMALL | {"num_hidden_layers": 8})
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained(folder)


# How a model is saved; how versa finds it; its input; a file that it cannot do without.
USES = {
    "clap": (save_clap, lambda tag: ClapText(clap_weights(tag).fetch()), TEXT, "tokenizer.json"),
    "clip": (save_clip, lambda tag: ClipText(clip_weights(tag).fetch()), TEXT, "tokenizer.json"),
    "nli": (
        save_nli,
        lambda tag: NliClassifier(nli_weights(tag).fetch()),
        (TEXT, "tea"),
        "tokenizer.json",
    ),
    "simalign": (save_bert, word_links, (TEXT.split(), TEXT.split()[::-1]), "tokenizer.json"),
    "whisper": (
        save_whisper,
        lambda tag: TransformersWhisper(whisper_weights(tag).fetch(), beam_size=1),
        (SPEECH, "en"),
        "tokenizer.json",
    ),
    "fwhisper": (save_whisper, faster_whisper_model, (SPEECH, "en"), "tokenizer.json"),
    "ctc": (
        save_wav2vec2,
        lambda tag: CtcRecognizer(ctc_weights(tag).fetch()),
        (SPEECH, "en"),
        "vocab.json",
    ),
    "fad": (
        save_wav2vec2,
        lambda tag: frame_encoder(tag, 1, False),
        SPEECH,
        "processor_config.json",
    ),
    "tagger": (
        lambda folder: save_wav2vec2(folder, "Wav2Vec2ForSequenceClassification"),
        lambda tag: audio_tagger(tag, None, False),
        SPEECH,
        "processor_config.json",
    ),
    "speaker": (
        lambda folder: save_wav2vec2(folder, "Wav2Vec2ForXVector"),
        versa.speaker_model_setup,
        SPEECH,
        "processor_config.json",
    ),
}
READERS = [name for name, use in USES.items() if use[3] == "tokenizer.json"]


class Hub(HubHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path = self.path.partition("?")[0]
        files = {file.name: file for file in self.server.folder.iterdir()}
        status, headers, body = 200, {"X-Repo-Commit": COMMIT}, b""
        if any(part in path for part in self.server.down):
            status = 403
        elif "/tree/" in path:
            sizes = {name: file.stat().st_size for name, file in files.items()}
            tree = [{"type": "file", "path": f, "size": n, "oid": "0"} for f, n in sizes.items()]
            body = json.dumps(tree if path.endswith((COMMIT, "main")) else []).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        elif file := files.get(path.rpartition("/")[2]):
            body = file.read_bytes()
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        else:
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        self.reply(status, headers, body)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VERSA_CACHE", str(tmp_path / "versa"))
    return tmp_path / "model"


@pytest.fixture
def publish(folder, tmp_path, monkeypatch):
    """Serves `folder` as `NAME`, and lets Transformers cache its weights and config."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.folder, server.requests, server.down = folder, [], []
        address = f"http://127.0.0.1:{server.server_port}"

        def publish():
            for name, value in {
                "ENDPOINT": address,
                "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_HUB_CACHE": str(tmp_path / "hub"),
                "HF_HUB_OFFLINE": False,
            }.items():
                monkeypatch.setattr(huggingface_hub.constants, name, value)
            monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
            # Transformers keeps a client of its own, tied to the first address that it saw.
            monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
            transformers.AutoModel.from_pretrained(NAME)
            server.cached = tmp_path / "hub/models--owner--model/snapshots" / COMMIT
            assert {f.name for f in server.cached.iterdir()} == {"config.json", "model.safetensors"}
            return server

        yield publish
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
def test_a_partly_cached_model_is_refused_offline_and_completed_online(
    use, folder, publish, monkeypatch
):
    save, find, item, needed = USES[use]
    save(folder)
    expected = find(str(folder)).one(item)
    hub = publish()
    with monkeypatch.context() as offline:
        offline.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(versa.ModelUnavailable, match=f"{NAME} lacks .*{needed}"):
            find(NAME)
    np.testing.assert_equal(find(NAME).one(item), expected)
    hub.requests.clear()
    find(NAME)
    assert not hub.requests


@pytest.mark.parametrize("down", ["/", "/tree/", "/resolve/"])
def test_a_hub_that_fails_at_any_step_gives_a_refusal(folder, publish, down):
    save_wav2vec2(folder)
    publish().down.append(down)
    with pytest.raises(versa.ModelUnavailable, match=r"lacks .*processor_config\.json"):
        frame_encoder(NAME, 1, False)


def test_a_file_that_the_model_never_had_is_asked_for_once(folder, publish):
    save_wav2vec2(folder)
    (folder / "processor_config.json").unlink()
    hub = publish()
    assert frame_encoder(NAME, 1, False).normalize
    hub.down.append("/")
    assert frame_encoder(NAME, 1, False).normalize


def test_all_that_transformers_needed_serves_offline(folder, publish):
    save_clap(folder)
    hub = publish()
    transformers.ClapProcessor.from_pretrained(NAME)
    hub.requests.clear()
    assert clap_weights(NAME).fetch().path == hub.cached
    assert not hub.requests


def test_cached_weights_get_their_config(folder, publish):
    save_clap(folder)
    (publish().cached / "config.json").unlink()
    assert clap_weights(NAME).fetch().config()["model_type"] == "clap"


@pytest.mark.slow
def test_a_cached_ctranslate2_model_gets_its_own_tokenizer(folder, publish, tmp_path):
    save_whisper(folder)
    expected = faster_whisper_model(str(folder)).transcribe(SPEECH, "en")
    hub = publish()
    (converted,) = tmp_path.glob("versa/ctranslate2-*/*/")
    hub.folder = converted
    shutil.rmtree(hub.cached.parents[1])
    for name in ("config.json", "model.bin"):
        huggingface_hub.hf_hub_download(NAME, name)
    assert faster_whisper_model(NAME).transcribe(SPEECH, "en") == expected
    assert (hub.cached / "tokenizer.json").exists()


@pytest.mark.parametrize("use", READERS)
@pytest.mark.parametrize("kept", [(), ("tokenizer_config.json",)])
def test_a_folder_without_a_vocabulary_gives_no_result(use, kept, folder, tmp_path):
    save, find, item, _ = USES[use]
    save(folder)
    for name in {"tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt"} - {*kept}:
        (folder / name).unlink(missing_ok=True)
    with pytest.raises(versa.ModelUnavailable, match=r"no vocabulary, in tokenizer\.json"):
        find(str(folder)).one(item)
    assert not list(tmp_path.glob("versa/ctranslate2-*/*/"))


@pytest.mark.slow
def test_a_converted_folder_with_an_empty_tokenizer_gives_no_result(folder, tmp_path):
    save_whisper(folder)
    faster_whisper_model(str(folder)).load()
    (converted,) = tmp_path.glob("versa/ctranslate2-*/*/")
    transformers.WhisperTokenizer().backend_tokenizer.save(str(converted / "tokenizer.json"))
    with pytest.raises(versa.ModelUnavailable, match="no vocabulary"):
        faster_whisper_model(str(converted)).transcribe(SPEECH, "en")


def test_fad_needs_no_tokenizer(folder):
    save_clap(folder)
    (folder / "tokenizer.json").unlink()
    assert frame_encoder(str(folder), None, False).one(Clip(SPEECH.samples[:RATE], RATE)).any()


@pytest.mark.parametrize("use", [*READERS, "ctc"])
def test_what_the_first_release_cached_through_a_tokenizer_is_not_served(use, folder, tmp_path):
    save, find, item, _ = USES[use]
    save(folder)
    model = find(str(folder))
    # That release filed a result under this key alone, without the libraries' versions.
    Cache(tmp_path / "cache").put(fingerprint([model.identity(), item]), "made with no vocabulary")
    with use_cache(Cache(tmp_path / "cache")):
        assert model.one(item) != "made with no vocabulary"


def test_a_whisper_that_the_first_release_converted_is_replaced(folder, tmp_path):
    save_whisper(folder)
    model = faster_whisper_model(str(folder))
    old = tmp_path / "versa/ctranslate2-v1" / model.weights.revision.replace(":", "-")
    old.mkdir(parents=True)
    (old / "model.bin").write_text("from a partial copy")
    assert "bakery" in model.transcribe(SPEECH, "en")["text"]
    assert not old.exists()


@pytest.mark.slow
def test_a_whisper_saved_by_transformers_5_converts_with_its_own_settings(folder):
    source = whisper_weights(TINY_WHISPER).fetch().path
    transformers.WhisperForConditionalGeneration.from_pretrained(source).save_pretrained(folder)
    processor = transformers.WhisperProcessor.from_pretrained(source)
    processor.feature_extractor.n_fft = 512
    processor.save_pretrained(folder)
    assert not (folder / "preprocessor_config.json").exists()
    model = faster_whisper_model(str(folder))
    assert model.network.feature_extractor.n_fft == 512
    assert "bakery" in model.transcribe(SPEECH, "en")["text"]


def test_fad_hears_what_the_processor_of_transformers_5_gives(folder):
    save_wav2vec2(folder)
    assert not (folder / "preprocessor_config.json").exists()
    samples = SPEECH.samples + 0.1
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor(samples, sampling_rate=RATE, return_tensors="pt")
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0]
    frames = frame_encoder(str(folder), None, False).one(Clip(samples, RATE))
    np.testing.assert_allclose(frames, expected, atol=1e-4)


@pytest.mark.parametrize("use", ["nli", "simalign", "fwhisper"])
def test_hub_kernels_are_off_for_versa_alone(use, folder, monkeypatch):
    save, find, _, _ = USES[use]
    save(folder)
    asked, original = [], transformers.PreTrainedModel.set_use_kernels

    def record(model, use_kernels, *others):
        asked.append((use_kernels, os.environ["USE_HUB_KERNELS"]))
        original(model, use_kernels, *others)

    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", record)
    monkeypatch.setenv("USE_HUB_KERNELS", "1")
    find(str(folder)).load()
    assert set(asked) == {(False, "NO")}
    assert os.environ["USE_HUB_KERNELS"] == "1"
