"""Kernel distance (KID) between the embeddings of two sets of clips (Bińkowski et al. 2018).

KID is the squared maximum mean discrepancy (MMD). It pools frames as `fad` does, but assumes no
Gaussian. The estimate scatters around the true value, so similar sets may score slightly below 0.
"""

from collections.abc import Iterable

from versa.corpus_metrics.embedded_sets import ListedClips, SetComparison, one_of, set_comparison
from versa.errors import CannotScore
from versa.io.audio import Clip
from versa.io.lists import IoMode
from versa.models.embedding.choice import embedding_weights
from versa.models.weights import HubWeights, uses_weights
from versa.stats.distances import kernel_distance


def _weights(kid_embedding: str, fad_embedding: str) -> HubWeights:
    embedding = one_of("default", kid_embedding=kid_embedding, fad_embedding=fad_embedding)
    return embedding_weights(embedding)


@uses_weights(_weights)
def kid_setup(
    baseline: str | None = None,
    kid_embedding: str = "default",
    cache_dir: str | None = None,
    use_inf: bool = True,
    io: IoMode = "auto",
    layer: int | None = None,
    baseline_audio: str | None = None,
    fad_embedding: str = "default",
    model: str = "default",
    use_gpu: bool = False,
) -> SetComparison:
    """Choose the embedding.

    Args:
        baseline: A list or folder of reference audio, used when `--gt` is not given.
        kid_embedding: A Transformers CLAP, Whisper or model of the wav2vec 2.0 family, by name
            or folder, or a short name such as `w2v2-base-6`; `default` is
            `laion/clap-htsat-unfused`.
        cache_dir: No effect: embeddings are cached by their content, in the run's cache.
        use_inf: No effect, as in the public toolkit.
        io: How lists given here and to `kid_scoring` are read.
        layer: The encoder's layer; by default its last.
        baseline_audio: The same as `baseline`.
        fad_embedding: The same as `kid_embedding`.
        model: Only a label, as in the public toolkit's recipes; it does not choose the embedding.
    """
    baseline = one_of(None, baseline=baseline, baseline_audio=baseline_audio)
    embedding = one_of("default", kid_embedding=kid_embedding, fad_embedding=fad_embedding)
    return set_comparison(baseline, embedding, layer, model, use_inf, io, use_gpu)


def kid_metric(
    model: SetComparison, pred_set: Iterable[Clip], gt_set: Iterable[Clip] | None = None
) -> dict[str, float]:
    """The mean (lower is better) and standard deviation of KID over random subsets.

    The keys are `kidkernel_distance_mean` and `kidkernel_distance_std`.

    Raises:
        CannotScore: Either set has fewer than two clips, or fewer than four embeddings.
    """
    with model.embedded(pred_set, gt_set, min_embeddings=4) as (predicted, expected):
        if min(predicted.clips, expected.clips) < 2:
            counts = f"{predicted.clips} against {expected.clips}"
            raise CannotScore(f"too few clips: {counts}; each side needs 2", code="too_few_items")
        mean, deviation = kernel_distance(predicted, expected)
    return {"kidkernel_distance_mean": mean, "kidkernel_distance_std": deviation}


def kid_scoring(pred_x: str, model: SetComparison, key_info: str = "kid") -> dict[str, float]:
    """The KID between a list or folder and the setup's baseline, as in the public toolkit.

    Returns:
        `{key_info}kernel_distance_mean` and `{key_info}kernel_distance_std`.
    """
    scores = kid_metric(model, ListedClips(pred_x, model.io))
    return {key_info + key.removeprefix("kid"): value for key, value in scores.items()}
