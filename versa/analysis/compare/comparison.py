"""Comparing systems' result files, with a baseline's or with each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from versa.analysis.compare import verdicts
from versa.analysis.compare.caveats import repeats_among
from versa.analysis.compare.comparability import check_comparable
from versa.analysis.compare.gate import FailOn, Gate, check_gate, gate_of
from versa.analysis.compare.groups import fields_in, groups_of, name_of
from versa.analysis.compare.leaderboard import Leaderboard, leaderboard_of
from versa.analysis.compare.ranking import Rank, rank_systems
from versa.analysis.compare.verdicts import Selection
from versa.analysis.labels import Label, labels_of
from versa.analysis.matching import MatchedResults, Measure
from versa.errors import Refusal
from versa.inputs.corpora.formats import read_corpus
from versa.results.absent import is_subset
from versa.results.units import CLIP
from versa.stats.paired import ALPHA, draws_for, smallest_p

COMPARISON_FORMAT = 1

# Any other dot may be part of a name, as in `lr0.1`.
_SUFFIXES = (".jsonl", ".json", ".txt", ".scp")


class Findings(TypedDict):
    values: list[verdicts.Value]
    comparisons: list[verdicts.Contrast]


class Best(TypedDict):
    """A metric's best checkpoint, and the checkpoints that are not significantly worse."""

    metric: str
    best: str
    tied: list[str]


class _WhereDeclared(TypedDict, total=False):
    ranking: list[Rank]
    leaderboard: Leaderboard
    steps: dict[str, float]
    series: list[Best]
    gate: Gate


class Comparison(Findings, _WhereDeclared):
    """What `--json` writes. docs/comparing.md describes the fields."""

    format: int
    baseline: str
    systems: list[str]
    items: int
    better: dict[str, str | None]
    labels: dict[str, Label]
    repeats: dict[str, str]
    all_pairs: bool
    subsets: list[str]
    cluster: str | None
    cluster_flag: str | None
    by: str | None
    groups: dict[str, Findings]
    warnings: list[str]


def system_names(named: Sequence[tuple[str | None, Path]]) -> list[str]:
    """Keep the given names. Name each other system by the shortest unique end of its path.

    >>> system_names([(None, Path(path)) for path in ("a/out.jsonl", "b/out.jsonl", "c.jsonl")])
    ['a/out', 'b/out', 'c']
    """
    given = Counter(name for name, _ in named if name)
    if twice := [name for name, count in given.items() if count > 1]:
        raise Refusal(f"two systems are named {twice[0]!r}")
    paths = [path.absolute() for _, path in named]
    parts = [(*p.parent.parts[1:], p.stem if p.suffix in _SUFFIXES else p.name) for p in paths]
    names: list[str] = []
    for (name, _), own in zip(named, parts, strict=True):
        depth = 1
        while depth < len(own) and any(p != own and p[-depth:] == own[-depth:] for p in parts):
            depth += 1
        chosen = stem = name or "/".join(own[-depth:])
        copy = 1
        while not name and (chosen in names or chosen in given):
            copy += 1
            chosen = f"{stem} ({copy})"
        names.append(chosen)
    return names


def compare_matched(
    matched: MatchedResults,
    cluster: str | None = None,
    by: str | Sequence[str] | None = None,
    manifest: Any = None,
    allow_mismatch: bool = False,
    all_pairs: bool = False,
    fail_on: FailOn | None = None,
    margin: Mapping[str, float] | None = None,
) -> Comparison:
    """Compare the systems. For a single system, the result holds only its values."""
    warnings = check_comparable(matched, allow_mismatch)
    check_gate(matched, fail_on, margin or {})
    # The best checkpoint is not known in advance, so the correction must cover every pair.
    all_pairs = (all_pairs or bool(matched.steps)) and len(matched.files) > 1
    records, fields = _records(manifest), fields_in(by)
    everything = Selection(np.arange(len(matched.keys)), matched.units(cluster, records))
    measures = [measure for measure in matched.measures if measure.applies]
    repeats = repeats_among(measures)
    groups = groups_of(matched, fields, records)
    field_names = ", ".join(map(name_of, fields))

    (overall,), doubt = _findings(matched, measures, [everything], repeats, all_pairs)
    if doubt:
        warnings.append(
            f"No verdict is possible: {doubt}. Use more data, or fewer systems or --metrics."
        )
    by_group, group_doubt = _findings(
        matched,
        [measure for measure in measures if not measure.whole_set],
        [Selection(np.array(items), everything.units.of_items(items)) for items in groups.values()],
        repeats,
        all_pairs=False,
    )
    if group_doubt:
        warnings.append(f"No verdict is possible by {field_names}: {group_doubt}.")
    ranking, doubts = rank_systems(matched)
    resampled = overall["comparisons"] or overall["values"]
    comparison = Comparison(
        format=COMPARISON_FORMAT,
        baseline=matched.baseline,
        systems=list(matched.files),
        items=len(matched.keys),
        better={measure.key: measure.better for measure in measures},
        labels=labels_of(measures),
        repeats=repeats,
        all_pairs=all_pairs,
        subsets=[name for name, file in matched.files.items() if is_subset(file.summary)],
        cluster=next((each["unit"] for each in resampled if each["unit"] != CLIP), None),
        cluster_flag=cluster,
        by=field_names or None,
        comparisons=overall["comparisons"],
        values=overall["values"],
        groups=dict(zip(groups, by_group, strict=True)),
        warnings=warnings + doubts,
    )
    if ranking:
        comparison["ranking"] = ranking
    if all_pairs:
        comparison["leaderboard"] = leaderboard_of(
            comparison["systems"], measures, overall["comparisons"], everything, repeats
        )
    if all_pairs and matched.steps:
        comparison["steps"] = dict(matched.steps)
        comparison["series"] = _series(comparison["leaderboard"], comparison["systems"])
    if fail_on:
        comparison["gate"] = gate_of(
            matched, overall["values"], overall["comparisons"], fail_on, margin or {}, repeats
        )
    return comparison


def _records(manifest: Any) -> dict[str, Any]:
    # Only the manifest's labels are read, so none of its shell commands is run.
    entries = {} if manifest is None else read_corpus(manifest, "kaldi").entries
    return {key: entry.record for key, entry in entries.items()}


def _series(leaderboard: Leaderboard, in_order: Sequence[str]) -> list[Best]:
    series = []
    for key, (best, *others) in leaderboard["metrics"].items():
        tied = [place["system"] for place in others if not place["behind_best"]]
        series.append(Best(metric=key, best=best["system"], tied=sorted(tied, key=in_order.index)))
    return series


def _findings(
    matched: MatchedResults,
    measures: Sequence[Measure],
    selections: Sequence[Selection],
    repeats: Mapping[str, str],
    all_pairs: bool,
) -> tuple[list[Findings], str | None]:
    """Each selection's findings, corrected jointly, and a reason if none can be significant."""
    counted = [measure for measure in measures if measure.key not in repeats]
    tests = sum(verdicts.count_tests(m, each, all_pairs) for m in counted for each in selections)
    findings = []
    for selection in selections:
        values = verdicts.values_of(matched, measures, selection)
        caveats = {(each["metric"], each["system"]): each["caveats"] for each in values}
        contrasts = [
            c for each in measures for c in verdicts.contrasts_of(each, selection, tests, all_pairs)
        ]
        for each in contrasts:
            pair = each["baseline"], each["system"]
            each["caveats"] = [f"{s}, {text}" for s in pair for text in caveats[each["metric"], s]]
        findings.append(Findings(values=values, comparisons=contrasts))
    family = verdicts.decide([part["comparisons"] for part in findings], measures, repeats)
    units = [contrast["units"] for contrast in family]
    if not units or (floor := len(units) * smallest_p(max(units), draws_for(tests))) < ALPHA:
        return findings, None
    return findings, (
        f"with {len(units)} comparisons on {max(units)} independent units, no adjusted p-value "
        f"can be below {min(1, floor):.2g}"
    )
