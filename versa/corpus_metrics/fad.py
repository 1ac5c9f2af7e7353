"""Fréchet audio distance: between Gaussians fitted to two sets' embeddings (Kilgour et al. 2019).

The frames of all clips in a set are pooled, so the sets need not be paired. Each embedding has its
own scale, and small sets score higher: compare only values from one embedding and similar sizes.
"""

from collections.abc import Iterable

from versa.corpus_metrics.embedded_sets import (
    ListedClips,
    SetComparison,
    describe_counts,
    one_of,
    set_comparison,
)
from versa.io.audio import Clip
from versa.io.lists import IoMode
from versa.models.embedding.choice import embedding_weights
from versa.models.weights import HubWeights, uses_weights
from versa.notes import note
from versa.stats.distances import (
    SMALLEST_DRAW,
    Gaussian,
    extrapolated_frechet_distance,
    frechet_distance,
)

# A line through a narrower range of sizes would be fitted to noise.
_MIN_TO_EXTRAPOLATE = 2 * SMALLEST_DRAW


def _weights(fad_embedding: str) -> HubWeights:
    return embedding_weights(fad_embedding)


@uses_weights(_weights)
def fad_setup(
    baseline: str | None = None,
    fad_embedding: str = "default",
    cache_dir: str | None = None,
    use_inf: bool = True,
    io: IoMode = "auto",
    layer: int | None = None,
    baseline_audio: str | None = None,
    model: str = "default",
    use_gpu: bool = False,
) -> SetComparison:
    """Choose the embedding.

    Args:
        baseline: A list or folder of reference audio, used when `--gt` is not given.
        fad_embedding: A Transformers CLAP, Whisper or model of the wav2vec 2.0 family, by name
            or folder, or a short name such as `w2v2-base-6`; `default` is
            `laion/clap-htsat-unfused`.
        cache_dir: No effect: embeddings are cached by their content, in the run's cache.
        use_inf: Extrapolate `fad_overall` to infinitely many embeddings. In a recipe the
            default is false.
        io: How lists given here and to `fad_scoring` are read.
        layer: The encoder's layer; by default its last.
        baseline_audio: The same as `baseline`.
        model: The public toolkit's label for the entry; it chooses nothing.
    """
    baseline = one_of(None, baseline=baseline, baseline_audio=baseline_audio)
    return set_comparison(baseline, fad_embedding, layer, model, use_inf, io, use_gpu)


def fad_metric(
    model: SetComparison, pred_set: Iterable[Clip], gt_set: Iterable[Clip] | None = None
) -> dict[str, float | None]:
    """The distance of the predictions from the references: 0 or more, lower is better.

    Returns:
        `fad_plain`, from all embeddings. `fad_overall`, which is the same unless `use_inf` is set
        or the sets differ in their number of clips; then it is extrapolated, and `fad_r2` says
        how well the line fitted.

    Raises:
        CannotScore: A side has fewer than two embeddings.
    """
    with model.embedded(pred_set, gt_set, min_embeddings=2) as (predicted, expected):
        if min(len(predicted), len(expected)) <= expected.dimensions:
            note(
                f"unreliable: too few embeddings for their {expected.dimensions} dimensions, "
                f"{describe_counts(predicted, expected)}"
            )
        baseline = Gaussian.of(expected)
        plain = frechet_distance(Gaussian.of(predicted), baseline)
        scores = {"fad_overall": plain, "fad_r2": None, "fad_plain": plain}
        # Drawing from a set that equals the baseline would only add noise to its 0.
        if not plain or not (model.use_inf or predicted.clips != expected.clips):
            return scores
        if len(predicted) < _MIN_TO_EXTRAPOLATE:
            note(f"not extrapolated: {len(predicted)} embeddings, {_MIN_TO_EXTRAPOLATE} needed")
            return scores
        if not model.use_inf:
            note(f"fad_overall is extrapolated: {predicted.clips} clips against {expected.clips}")
        intercept, r2 = extrapolated_frechet_distance(predicted, baseline)
    if intercept < 0:
        note(f"the extrapolation gave {intercept:.3g}, which is reported as 0")
    return scores | {"fad_overall": max(intercept, 0.0), "fad_r2": r2}


def fad_scoring(pred_x: str, model: SetComparison, key_info: str = "fad") -> dict[str, float]:
    """The public toolkit's function: a list or folder against the setup's baseline.

    Returns:
        `{key_info}_overall` and, if that was extrapolated, `{key_info}_r2`.
    """
    scores = fad_metric(model, ListedClips(pred_x, model.io))
    values = {name: scores[f"fad_{name}"] for name in ("overall", "r2")}
    return {f"{key_info}_{name}": value for name, value in values.items() if value is not None}
