"""Fréchet audio distance (FAD) between the embeddings of two sets of clips (Kilgour et al. 2019).

A Gaussian is fitted to all frames of each set, so the sets need not be paired. Each encoder has its
own scale, and small sets score higher: compare only values from one encoder and similar set sizes.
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

# With fewer embeddings, the sample sizes would span too narrow a range to extrapolate from.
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
        model: Only a label, as in the public toolkit's recipes; it does not choose the embedding.
    """
    baseline = one_of(None, baseline=baseline, baseline_audio=baseline_audio)
    return set_comparison(baseline, fad_embedding, layer, model, use_inf, io, use_gpu)


def fad_metric(
    model: SetComparison, pred_set: Iterable[Clip], gt_set: Iterable[Clip] | None = None
) -> dict[str, float | None]:
    """The distance of the predictions from the references: 0 or more, lower is better.

    Returns:
        `fad_plain`, the distance over all embeddings. `fad_overall` equals it, unless `use_inf` is
        set or the sets differ in their number of clips. Then `fad_overall` is extrapolated to
        infinitely many embeddings, and `fad_r2` is the R² of the fitted line.

    Raises:
        CannotScore: Either set has fewer than two embeddings.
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
        # If the sets are identical the distance is 0, and extrapolating would only add noise.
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
    """The FAD between a list or folder and the setup's baseline, as in the public toolkit.

    Returns:
        `{key_info}_overall` and, if that was extrapolated, `{key_info}_r2`.
    """
    scores = fad_metric(model, ListedClips(pred_x, model.io))
    values = {name: scores[f"fad_{name}"] for name in ("overall", "r2")}
    return {f"{key_info}_{name}": value for name, value in values.items() if value is not None}
