"""Finding a model's files, and identifying them without loading them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

import huggingface_hub as hub

from versa.errors import ModelUnavailable, reason_for
from versa.io.cache import fingerprint
from versa.io.files import user_path
from versa.models.downloads import download, file_here
from versa.models.folders import (
    folders_below_models,
    is_published,
    read_receipt,
    remembered_digest,
)
from versa.models.hub import (
    SETTINGS_FILES,
    TRANSFORMERS_FILES,
    copy_here,
    download_files,
    download_model,
    is_snapshot,
    wanted_files,
)
from versa.models.licences import show_licence
from versa.models.sources import known_sources
from versa.models.survey import Need, active_survey, copy_under_check, is_listing, refuse_altered

# What a loader may need beside the weights. Any one file of a tuple serves.
_VOCABULARY = [("tokenizer.json", "vocab.json", "vocab.txt", "*.model"), ("tokenizer_config.json",)]
_PARTS: dict[str, Sequence[Sequence[str]]] = {
    "config": [SETTINGS_FILES],
    "ctranslate2": [("tokenizer.json",), ("vocabulary.json", "vocabulary.txt")],
    "generation": [("generation_config.json",)],
    "preprocessor": [("preprocessor_config.json", "processor_config.json")],
    "tokenizer": [*_VOCABULARY, ("tokenizer.json", "merges.txt", "vocab.txt", "*.model")],
    "vocabulary": _VOCABULARY,
}


@dataclass(frozen=True)
class Weights:
    """Files on this machine.

    Attributes:
        revision: A hub commit, a package version or a digest.
        own: The user named them by their path.
    """

    name: str
    revision: str
    path: Path
    own: bool = field(default=False, compare=False, kw_only=True)

    def identity(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision}

    def config(self, name: str = "config.json") -> dict[str, Any]:
        """One of the folder's JSON files; empty if it has none."""
        file = self.path / name
        try:
            return json.loads(file.read_bytes()) if file.is_file() else {}
        except ValueError as error:
            raise ModelUnavailable(f"{file} is not valid JSON: {error}") from error

    def complete(self, *parts: str) -> "Weights":
        """Fetch these parts of a hub model, if another program cached it without them."""
        needs = [names for part in parts for names in _PARTS[part]]
        absent = [name for names in needs if not _has_any(self.path, names) for name in names]
        if not absent or not self._in_hub_cache:
            return self
        where: dict[str, Any] = {"revision": self.revision, "cache_dir": self.path.parents[2]}
        try:  # The cache may know, from a listing or a request, that there is no such file.
            files = [file.path for file in hub.get_cached_repo_tree(self.name, **where)]
        except hub.errors.CachedRepoTreeNotFoundError:
            files = [f for f in absent if not hub.try_to_load_from_cache(self.name, f, **where)]
        missing = sorted({f for f in files for each in absent if fnmatch(f, each) and "/" not in f})
        if missing and is_listing():
            return _revised(self, incomplete=True)
        try:
            if missing:
                download_files(self.name, SETTINGS_FILES, where)
        except Exception as error:
            raise ModelUnavailable(
                f"the cached copy of {self.name} lacks {', '.join(missing)}, which Hugging Face "
                f"cannot give ({reason_for(error)[:120]}). Run once where it can be reached."
            ) from error
        return self

    def with_files(self, names: Sequence[str]) -> "Weights":
        """With these further files, at any depth: a hub model's are fetched, a folder's signed."""
        for name in names:
            if (self.path / name).is_file():
                continue
            if not self._in_hub_cache:
                raise ModelUnavailable(f"{self.path / name}, a part of the model, does not exist")
            if is_listing():
                return _revised(self, incomplete=True)
            try:
                cache_dir = self.path.parents[2]
                hub.hf_hub_download(self.name, name, revision=self.revision, cache_dir=cache_dir)
            except Exception as error:
                raise ModelUnavailable(
                    f"cannot get {name} of {self.name} from Hugging Face "
                    f"({reason_for(error)[:120]}). Run once where it can be reached."
                ) from error
        receipt = read_receipt(self.path)
        if self._in_hub_cache or (
            receipt and receipt.revision == self.revision and set(names) <= set(receipt.files)
        ):
            return self
        digests = [self.revision, *(remembered_digest(self.path / name) for name in names)]
        return _revised(replace(self, revision=f"sha256:{fingerprint(digests)[:32]}"))

    @property
    def _in_hub_cache(self) -> bool:
        return self.path.name == self.revision and is_snapshot(self.path)


def find_weights(
    model_tag: str,
    advice: str,
    weight_files: Sequence[str] = TRANSFORMERS_FILES,
    cache_dir: str | None = None,
) -> Weights:
    """A local folder or file, or a Hugging Face `owner/name[@revision]`, fetched if need be.

    A copy in $VERSA_MODELS, or else in the hub's cache, is used without asking the network.

    Args:
        advice: The alternatives to name if the model cannot be had.
        weight_files: Patterns of the weights, of which the first that matches is fetched.
        cache_dir: Where downloads go, instead of the hub's own cache.
    """
    model_tag = copy_under_check(model_tag) or model_tag
    local = user_path(model_tag)
    if local.is_dir() and not _has_any(local, weight_files):
        raise ModelUnavailable(f"{local} holds none of {', '.join(weight_files)}. {advice}")
    if local.exists():
        return _asked(model_tag, replace(_local_weights(local.resolve(), weight_files), own=True))
    if local.is_absolute() or model_tag.startswith(".") or model_tag.count("/") > 1:
        raise ModelUnavailable(f"the model {model_tag} does not exist. {advice}")
    # It brings the hub's whole HTTP client, which a recipe without a hub model does not need.
    from huggingface_hub.utils import validate_repo_id

    name = model_tag.partition("@")[0]
    show_licence(name)
    try:
        validate_repo_id(name)
    except ValueError as error:
        raise ModelUnavailable(f"the model {model_tag} does not exist. {advice}") from error
    folder = copy_here(model_tag, weight_files, cache_dir)
    if folder is None and is_listing():
        return _absent(model_tag)
    try:
        folder = folder or download_model(model_tag, weight_files, cache_dir)
    except Exception as error:  # The hub's client raises its transport's errors too.
        raise ModelUnavailable(
            f"cannot get the model {model_tag} from Hugging Face ({reason_for(error)[:120]}). "
            f"On a machine that reaches it, run `versa models fetch RECIPE --folder FOLDER` or "
            f"`hf download {name} --local-dir FOLDER/{name}`, and name that folder in "
            f"VERSA_MODELS here. {advice}"
        ) from error
    weights = _asked(model_tag, _hub_weights(name, folder, weight_files, advice))
    return weights.complete("config") if TRANSFORMERS_FILES[0] in weight_files else weights


def pinned_weights(name: str, path: str | None = None, cache_dir: str | None = None) -> Weights:
    """A file that sources.yaml lists: from $VERSA_MODELS, an earlier download, or its address.

    Args:
        path: The user's own file instead. It is identified by its content, and need not match.
        cache_dir: Where downloads go, instead of versa's cache folder.
    """
    source, path = known_sources()[name], path or copy_under_check(name)
    if path is not None:
        if not (own := user_path(path)).is_file():
            raise ModelUnavailable(f"{path} is not a file. The usual one is {source.url}")
        if usual := is_published(own, source):
            show_licence(name)
        weights = _local_weights(own.absolute(), ())
        return _asked(path, replace(weights, name=name if usual else own.name, own=True))
    show_licence(name)
    file = file_here(source, cache_dir)
    if file is None and is_listing():
        return _absent(name)
    file = file or download(source, cache_dir)
    return _asked(name, replace(_local_weights(file.resolve(), ()), name=name))


def modelscope_weights(name: str, advice: str, weight_files: Sequence[str]) -> Weights:
    """The folder in $VERSA_MODELS that is named after this model, which versa cannot download."""
    wanted = name.rpartition("/")[2]
    for folder in folders_below_models():
        if folder.name == wanted and _has_any(folder, weight_files):
            return _asked(
                name, replace(_local_weights(folder.resolve(), weight_files), name=wanted)
            )
    if is_listing():
        return _absent(name)
    raise ModelUnavailable(f"no folder in VERSA_MODELS holds {wanted}. {advice}")


def packaged_weights(distribution: str, relative_path: str, extra: str | None = None) -> Weights:
    """Files that an installed package ships, found without importing it."""
    if (package := require_package(distribution, extra)) is None:
        return _absent(distribution)
    path = Path(str(package.locate_file(relative_path)))
    return _asked(distribution, Weights(distribution, package.version, path))


def require_package(distribution: str, extra: str | None) -> metadata.Distribution | None:
    """None only while models are listed or fetched, which must work without their extras."""
    try:
        return metadata.distribution(distribution)
    except metadata.PackageNotFoundError as error:
        target = f'".[{extra}]"' if extra else "."
        advice = f"{distribution} is not installed. In a clone of versa, run: pip install {target}"
        if not (survey := active_survey()) or survey.purpose == "check":
            raise ModelUnavailable(advice) from error
        survey.packages[distribution] = advice
        return None


def _asked(tag: str, weights: Weights) -> Weights:
    if survey := active_survey():
        survey.needs.append(Need(tag, weights, altered=weights.path in survey.altered))
    return weights


def _absent(tag: str) -> Weights:
    """A blank, with which a setup can go on to its other models."""
    if survey := active_survey():
        survey.needs.append(Need(tag, None))
    return Weights(tag, "", Path(os.devnull))


def _revised(weights: Weights, incomplete: bool = False) -> Weights:
    for need in survey.needs if (survey := active_survey()) else ():
        if need.weights and need.weights.path == weights.path:
            need.weights, need.incomplete = weights, need.incomplete or incomplete
    return weights


def _has_any(folder: Path, patterns: Sequence[str]) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in patterns)


def _hub_weights(name: str, folder: Path, weight_files: Sequence[str], advice: str) -> Weights:
    if is_snapshot(folder):
        return Weights(name, folder.name, folder)
    if (receipt := read_receipt(folder)) and (difference := receipt.first_difference(folder)):
        refuse_altered(folder, f"{folder} is not the {name} that was fetched: {difference}")
    if not _has_any(folder, weight_files):
        raise ModelUnavailable(f"{folder} holds none of {', '.join(weight_files)}. {advice}")
    return replace(_local_weights(folder.resolve(), weight_files), name=name)


def _local_weights(path: Path, weight_files: Sequence[str]) -> Weights:
    files = [path]
    if path.is_dir():
        names = wanted_files([file.name for file in path.iterdir() if file.is_file()], weight_files)
        receipt = read_receipt(path)
        if receipt and set(names) <= set(receipt.files) and not receipt.first_difference(path):
            return Weights(receipt.name, receipt.revision, path)
        files = [path / name for name in names]
    digests = [remembered_digest(file) for file in files]
    return Weights(path.name, f"sha256:{fingerprint(digests)[:32]}", path)
