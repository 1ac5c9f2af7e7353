"""`versa models check`, with the trained weights and the public toolkit's clips."""

import json
import logging
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import REPOSITORY, SAMPLE
from stand_ins import nisqa

import versa
from versa.bin import models
from versa.inventory.check import Check, Subject, _entry
from versa.inventory.needs import declared_refs, recipe_steps, step_needs
from versa.models.weights import Weights
from versa.models.weights import check as checks
from versa.models.weights.answers import known_answers
from versa.models.weights.sources import ModelSource, known_sources


@pytest.fixture(autouse=True)
def nothing_beyond_the_loopback(hub, monkeypatch):
    hub.go_down()
    address = known_sources()["nisqa.tar"].url
    for answer in known_answers():
        for name, value in answer.item.items():
            if isinstance(value, ModelSource):
                monkeypatch.setitem(answer.item, name, replace(value, url=address))


@pytest.fixture
def check(capsys):
    return lambda *names: (models.main(["check", *map(str, names)]), capsys.readouterr().out)


@pytest.fixture
def weights(shared, tmp_path, monkeypatch):
    """A writable copy of the trained weights, which VERSA_MODELS names beside the clips."""
    folder = shutil.copytree(shared / "models", tmp_path / "models", copy_function=shutil.copyfile)
    monkeypatch.setenv("VERSA_MODELS", f"{folder}{os.pathsep}{shared}/data/toolkit-clips")
    return folder


@pytest.fixture
def notices(caplog, monkeypatch):
    """Scores a clip as a new process would, and gives what it said about checks."""

    def score(entry):
        monkeypatch.setattr(checks, "_mentioned", set())
        caplog.clear()
        with caplog.at_level(logging.INFO, "versa"):
            for _ in range(2):
                versa.score([entry], SAMPLE / "gt/bakery.flac", num_workers=0)
        return [message for message in caplog.messages if "versa models check" in message]

    return score


def change_a_weight(file):
    checkpoint = torch.load(file, "cpu", weights_only=True)
    checkpoint["model_state_dict"]["pool_layers.0.model.linear3.bias"] += 0.01
    torch.save(checkpoint, file)


def test_each_answer_asks_its_model_for_outputs_that_exist():
    for answer in known_answers():
        (step,) = recipe_steps([answer.entry])
        assert {key.partition(".")[0] for key in answer.values} <= {o.key for o in step.outputs}
        assert set(step.needs) <= set(answer.item)
        tags = [ref.tag for ref in step_needs(step).found]
        assert answer.model in (tags or [step.name])


def test_the_trained_weights_pass(weights, check):
    status, printed = check("nisqa", "nisqa_tts.tar", "separate_metrics/dnsmos_pro", "asvspoof")
    assert (status, printed.splitlines()[-1]) == (0, "passed: 6")


def test_a_changed_weight_fails_with_both_numbers_though_the_last_check_passed(weights, check):
    assert check("nisqa")[0] == 0
    change_a_weight(weights / "nisqa/nisqa.tar")
    status, printed = check("nisqa")
    assert status == 1
    # The last layer's bias moves the score by as much as it was moved.
    assert re.search(r"nisqa_mos_pred is 0.83838\d*, but should be 0.828383", printed)
    assert "is not the published file" in printed
    assert "nisqa_noi_pred" not in printed


def test_a_run_names_the_command_until_it_has_passed(weights, check, notices, monkeypatch):
    assert notices("nisqa") == []
    unchecked = replace(known_sources()["nisqa.tar"], checked=False)
    monkeypatch.setitem(known_sources(), "nisqa.tar", unchecked)
    (notice,) = notices("nisqa")
    assert notice.endswith("Run: versa models check nisqa.tar")
    assert check("nisqa.tar")[0] == 0
    assert notices("nisqa") == []


def test_the_users_own_copy_is_checked_by_its_path(weights, check, notices, tmp_path):
    own = Path(shutil.copy(weights / "nisqa/nisqa.tar", tmp_path))
    change_a_weight(own)
    entry = {"name": "nisqa", "model_path": str(own)}
    assert notices(entry)[0].endswith(f"Run: versa models check {own}")
    (tmp_path / "recipe.yaml").write_text(json.dumps([entry]))
    for name in (own, tmp_path / "recipe.yaml"):
        status, printed = check(name)
        assert (status, printed.splitlines()[0]) == (1, f"{own}: failed")
    assert "gave a wrong answer" in notices(entry)[0]
    assert notices("nisqa") == []


def test_a_link_to_a_nameless_file_is_checked_by_its_own_name(weights, check, notices, tmp_path):
    change_a_weight(blob := (weights / "nisqa/nisqa.tar").rename(tmp_path / "3f9a"))
    (link := tmp_path / "nisqa.tar").symlink_to(blob)
    (notice,) = notices({"name": "nisqa", "model_path": str(link)})
    assert notice.endswith(f"Run: versa models check {link}")
    assert check(link)[1].startswith(f"{link}: failed")


def test_weights_without_an_answer_are_said_to_have_none(check, notices, tmp_path):
    file = Path(next(iter(nisqa.options(tmp_path).values()))).rename(tmp_path / "mine.tar")
    (notice,) = notices({"name": "nisqa", "model_path": str(file)})
    assert "mine.tar" in notice
    assert check(file) == (2, f"{file}: no answer known\n\nno answer known: 1\n")


def test_what_cannot_be_run_or_is_unknown_is_no_pass(check, capsys):
    status, printed = check("utmos")
    assert status == 2
    assert re.search("could not be run\n  cannot download toolkit-test2.wav.*503", printed)
    assert models.main(["check", "nisqua"]) == 2
    assert "Did you mean 'nisqa'?" in capsys.readouterr().err


def test_a_record_of_format_1_is_read(tmp_path):
    shutil.copytree(REPOSITORY / "test/formats/checks-v1", tmp_path / "cache/checks-v1")
    assert checks.check_status(Weights("owner/model", "c" * 40, tmp_path)) == "passed here"
    assert checks.check_status(Weights("owner/model", "d" * 40, tmp_path)) == "no"


def test_a_users_copy_replaces_the_model_of_every_answer(hub, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "meta.yaml").touch()
    config = tmp_path / "models/all7-sslmos-mdf-2337-config.yml"
    config.parent.mkdir()
    config.write_text("model_type: SSLMOS")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERSA_MODELS", str(config.parent))
        for answer in known_answers():
            check = Check(Subject(answer.model, str(own)))
            if answer.model in ("speechmos", "zimtohrli"):
                with pytest.raises(versa.Refusal, match="cannot run another copy"):
                    _entry(answer, check)
                continue
            (step,) = recipe_steps([_entry(answer, check)])
            assert str(own) in [getattr(ref, "path", ref.tag) for ref in declared_refs(step)]
