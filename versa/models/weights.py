"""Finding a model's files, and identifying them without loading them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

from versa.errors import ModelUnavailable, reason_for
from versa.io.cache import MISS, active_cache, file_digest, fingerprint
from versa.io.files import user_path

# In order of preference; a repository often holds the same weights in several of these.
TRANSFORMERS_FILES = (
    "model.safetensors",
    "model-*-of-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
    "model.fp32-*-of-*.safetensors",
)
# What a loader may need beside the weights. Any one file of a tuple serves.
PREPROCESSOR = ("preprocessor_config.json", "processor_config.json")
GENERATION = ("generation_config.json",)
_VOCABULARY = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
CTC_TOKENIZER = (_VOCABULARY, ("tokenizer_config.json",))
TOKENIZER = (*CTC_TOKENIZER, ("tokenizer.json", "merges.txt", "vocab.txt", "*.model"))

_SETTINGS_SUFFIXES = (".json", ".txt", ".yaml", ".model")
_SETTINGS_FILES = ("config.json", "hyperparams.yaml")
_HUB_TIMEOUT_S = 20

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Weights:
    """Files on this machine. `revision` is a hub commit, a package version or a digest."""

    name: str
    revision: str
    path: Path

    def identity(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision}

    def config(self, name: str = "config.json") -> dict[str, Any]:
        """One of the folder's JSON files; empty if it has none."""
        file = self.path / name
        try:
            return json.loads(file.read_bytes()) if file.is_file() else {}
        except ValueError as error:
            raise ModelUnavailable(f"{file} is not valid JSON: {error}") from error

    def preprocessor(self) -> dict[str, Any]:
        """The feature extractor's settings, which Transformers 5 saves inside the processor's."""
        processor = self.config("processor_config.json")
        nested = processor.get("feature_extractor") or processor.get("audio_processor")
        return nested or self.config("preprocessor_config.json")


def find_weights(
    model_tag: str,
    advice: str,
    weight_files: Sequence[str] = TRANSFORMERS_FILES,
    cache_dir: str | None = None,
) -> Weights:
    """A local folder or file, or a Hugging Face `owner/name[@revision]`, fetched if need be.

    A copy in the hub's cache is used without asking the network.

    Args:
        advice: The alternatives to name if the model cannot be had.
        weight_files: Patterns of the weights, of which the first that matches is fetched.
        cache_dir: Where downloads go, instead of the hub's own cache.
    """
    local = user_path(model_tag)
    if local.is_dir() and not _has_any(local, weight_files):
        raise ModelUnavailable(f"{local} holds none of {', '.join(weight_files)}. {advice}")
    if local.exists():
        return _local_weights(local.resolve(), weight_files)
    if local.is_absolute() or model_tag.startswith(".") or model_tag.count("/") > 1:
        raise ModelUnavailable(f"the model {model_tag} does not exist. {advice}")
    name, _, revision = model_tag.partition("@")
    try:
        folder = _hub_snapshot(name, revision or None, weight_files, cache_dir)
    except Exception as error:  # The hub's client raises its transport's errors too.
        raise ModelUnavailable(
            f"cannot get the model {model_tag} from Hugging Face ({reason_for(error)[:120]}). "
            f"Run `hf download {name} --local-dir FOLDER` on a machine that reaches it, and give "
            f"that folder as the model. {advice}"
        ) from error
    return Weights(name, folder.name, folder)


def require_files(weights: Weights, *needs: Sequence[str]) -> Weights:
    """Fetch what is needed, and refuse a model that has no vocabulary or preprocessor at all."""
    fetch_files(weights, *needs)
    for names in (_VOCABULARY, PREPROCESSOR):
        if names in needs and not _has_any(weights.path, names):
            raise ModelUnavailable(f"{weights.path} holds none of {', '.join(names)}")
    return weights


def fetch_files(weights: Weights, *needs: Sequence[str]) -> None:
    """Complete the hub's cached copy, of which another program may have fetched only a part."""
    lacking = [file for names in needs if not _has_any(weights.path, names) for file in names]
    if not lacking or weights.path.name != weights.revision:
        return
    import huggingface_hub as hub

    name = weights.name
    where: dict[str, Any] = {"revision": weights.revision, "cache_dir": weights.path.parents[2]}
    # The cache may know, from a listing or from an earlier request, that there is no such file.
    try:
        possible = [file.path for file in hub.get_cached_repo_tree(name, **where)]
    except hub.errors.CachedRepoTreeNotFoundError:
        possible = [f for f in lacking if hub.try_to_load_from_cache(name, f, **where) is None]
    if missing := sorted({f for f in _settings(possible) if any(fnmatch(f, p) for p in lacking)}):
        try:
            settings = _settings(_hub_files(name, weights.revision))
            hub.snapshot_download(name, allow_patterns=settings, **where)
            for file in settings:  # If it cannot list the files, it returns without a word.
                (weights.path / file).stat()
        except Exception as error:
            raise ModelUnavailable(
                f"the cached copy of {name} lacks {', '.join(missing)}, and Hugging Face cannot "
                f"complete it ({reason_for(error)[:120]}). Run once where it can be reached."
            ) from error


def packaged_weights(distribution: str, relative_path: str, extra: str | None = None) -> Weights:
    """Files that an installed package ships, found without importing it."""
    package = require_package(distribution, extra)
    return Weights(distribution, package.version, Path(str(package.locate_file(relative_path))))


def require_package(distribution: str, extra: str | None) -> metadata.Distribution:
    try:
        return metadata.distribution(distribution)
    except metadata.PackageNotFoundError as error:
        target = f'".[{extra}]"' if extra else "."
        raise ModelUnavailable(
            f"{distribution} is not installed. In a clone of versa, run: pip install {target}"
        ) from error


def _has_any(folder: Path, patterns: Sequence[str]) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in patterns)


def _settings(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.endswith(_SETTINGS_SUFFIXES) and "/" not in name]


def _wanted_files(names: Sequence[str], weight_files: Sequence[str]) -> list[str]:
    for pattern in weight_files:
        if weights := [name for name in names if fnmatch(name, pattern)]:
            return sorted({*weights, *_settings(names)})
    raise ModelUnavailable(f"it holds none of {', '.join(weight_files)}")


def _local_weights(path: Path, weight_files: Sequence[str]) -> Weights:
    files = [path]
    if path.is_dir():
        names = [file.name for file in path.iterdir() if file.is_file()]
        files = [path / name for name in _wanted_files(names, weight_files)]
    digests = [_remembered_digest(file) for file in files]
    return Weights(path.name, f"sha256:{fingerprint(digests)[:32]}", path)


def _remembered_digest(file: Path) -> str:
    """Reading gigabytes at each start would be slow, so a digest lasts until the file changes."""
    status = file.stat()
    key = fingerprint(["file", str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    digest = active_cache().get(key)
    return active_cache().put(key, file_digest(file)) if digest is MISS else digest


def _hub_snapshot(
    name: str, revision: str | None, weight_files: Sequence[str], cache_dir: str | None
) -> Path:
    import huggingface_hub as hub

    where: dict[str, Any] = {"revision": revision, "cache_dir": cache_dir}
    for file in (*_SETTINGS_FILES, *weight_files):
        cached = hub.try_to_load_from_cache(name, file, **where)
        if isinstance(cached, str) and _is_complete(Path(cached).parent, weight_files):
            return Path(cached).parent
    wanted = _wanted_files(_hub_files(name, revision), weight_files)
    logger.info("Downloading %s", name)
    # Settings first: weights on disk then mean that no download was cut short.
    hub.snapshot_download(name, allow_patterns=_settings(wanted), **where)
    return Path(hub.snapshot_download(name, allow_patterns=wanted, **where))


def _hub_files(name: str, revision: str | None) -> list[str]:
    """Unlike the hub's other requests, this one neither retries nor waits for ever."""
    from huggingface_hub import model_info

    listed = model_info(name, revision=revision, timeout=_HUB_TIMEOUT_S).siblings or ()
    return [file.rfilename for file in listed]


def _is_complete(folder: Path, weight_files: Sequence[str]) -> bool:
    for pattern in weight_files:
        if found := list(folder.glob(pattern)):
            # Shards are named like model-00001-of-00003.safetensors.
            return "-of-" not in pattern or len(found) == int(found[0].stem.rpartition("-")[2])
    return False
