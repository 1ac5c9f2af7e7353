"""Finding Hugging Face's models, with a loopback server for the hub."""

import hashlib
import shutil
from dataclasses import replace

import pytest
from helpers import REPOSITORY
from loopback_hub import COMMIT, FILES, MAIN, NAME

import versa
from versa.inventory.fetch import copy_model
from versa.models.weights import HubWeights, find_weights
from versa.models.weights.sources import known_sources

PINNED = {"name": NAME, "revision": COMMIT}


def find(tag=NAME):
    return find_weights(tag, "Try another.")


def save(folder, files=FILES):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def save_in_cache(cache, commit):
    snapshot = save(cache / "models--owner--model/snapshots" / commit)
    save(snapshot.parents[1] / "refs", {"main": commit.encode()})


@pytest.fixture
def carried(hub, tmp_path, monkeypatch):
    """The model's folder inside VERSA_MODELS, on a machine with no cache and no network."""
    folder = copy_model(NAME, find(), tmp_path / "carried")
    hub.go_down()
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "carried"))
    return folder


def test_uncached_model_fails_at_the_first_try_with_advice(hub):
    hub.go_down()
    with pytest.raises(versa.ModelUnavailable, match=f"hf download {NAME}.*Try another."):
        find()
    assert len(hub.requests) == 1


def test_the_pinned_commit_is_fetched_unless_the_tag_names_another(hub):
    assert find().identity() == PINNED
    assert find(f"{NAME}@main").revision == MAIN
    hub.requests.clear()
    assert (find().identity(), hub.requests) == (PINNED, [])


def test_a_copy_cached_before_the_pin_asks_nothing(hub):
    save_in_cache(hub.cache, MAIN)
    assert (find().revision, hub.requests) == (MAIN, [])


def test_weights_with_a_wrong_digest_are_not_kept(hub, monkeypatch):
    wrong = replace(known_sources()[NAME], sha256=hashlib.sha256(b"other").hexdigest())
    monkeypatch.setitem(known_sources(), NAME, wrong)
    for _ in range(2):
        with pytest.raises(versa.ModelUnavailable, match="SHA-256 of its weights is not"):
            find()


def test_a_carried_model_keeps_its_identity_by_name_or_by_path(carried, hub):
    moved = carried.rename(carried.parent.with_name("renamed"))
    for tag in (NAME, f"{NAME}@{COMMIT}", str(moved)):
        assert (find(tag).identity(), find(tag).path) == (PINNED, moved)
    assert HubWeights(NAME, "", files=["config.json"]).fetch().identity() == PINNED
    assert not hub.requests
    with pytest.raises(versa.ModelUnavailable, match="cannot get the model"):
        find(f"{NAME}@{MAIN}")


def test_a_carried_model_that_changed_cannot_pass_for_the_original(carried):
    (carried / "generation_config.json").write_text("{}")
    assert find().revision.startswith("sha256:")
    (carried / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(versa.ModelUnavailable, match=r"model\.safetensors has changed"):
        find()
    assert find(str(carried)).revision.startswith("sha256:")
    (carried / "model.safetensors").unlink()
    with pytest.raises(versa.ModelUnavailable, match=r"model\.safetensors is missing"):
        find()


def test_copying_again_mends_a_copy_but_spares_the_users_files(hub, tmp_path):
    folder = copy_model(NAME, find(), tmp_path / "carried")
    (folder / "model.safetensors").write_bytes(b"cut")
    assert find(str(copy_model(NAME, find(), tmp_path / "carried"))).identity() == PINNED
    assert not any(file.is_symlink() for file in folder.iterdir())
    mine = save(tmp_path / "mine" / NAME, {"model.safetensors": b"fine-tuned"})
    with pytest.raises(versa.Refusal, match="already exists"):
        copy_model(NAME, find(), tmp_path / "mine")
    assert [file.read_bytes() for file in mine.iterdir()] == [b"fine-tuned"]


@pytest.mark.parametrize("place", ["deep/owner/model", "owner--model", "git-clones/model"])
def test_a_folder_made_by_hand_comes_before_the_cache(hub, tmp_path, monkeypatch, place):
    save_in_cache(hub.cache, COMMIT)
    folder = save(tmp_path / "models" / place)
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "models"))
    assert find().path == folder
    assert find().identity() == {"name": NAME, "revision": find(str(folder)).revision}


def test_another_owners_model_of_that_name_is_not_taken(hub, tmp_path, monkeypatch):
    save(tmp_path / "models/someone/model", FILES | {"model.safetensors": b"fine-tuned"})
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "models"))
    assert find().identity() == PINNED


def test_a_copied_hub_cache_serves(hub, tmp_path, monkeypatch):
    find()
    shutil.copytree(hub.cache, tmp_path / "models/hub", symlinks=True)
    hub.go_down()
    monkeypatch.setenv("VERSA_MODELS", str(tmp_path / "models"))
    assert (find().identity(), hub.requests) == (PINNED, [])


def test_a_receipt_of_format_1_is_read(hub, tmp_path):
    folder = save(tmp_path / "model")
    shutil.copy(REPOSITORY / "test/formats/receipt-v1.json", folder / "versa-receipt")
    assert find(str(folder)).identity() == PINNED


def test_a_mirror_that_lists_a_newer_commit_than_it_serves(hub):
    hub.listed_main = "e" * 40
    assert find(f"{NAME}@main").revision == MAIN
    assert not any(hub.listed_main in request for request in hub.requests)
    hub.requests.clear()
    assert (find(f"{NAME}@main").revision, hub.requests) == (MAIN, [])
