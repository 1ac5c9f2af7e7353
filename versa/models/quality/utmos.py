"""UTMOS22's strong learner, run by the SpeechMOS repository's code through torch hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from versa.errors import ModelUnavailable
from versa.io.audio import Clip, Samples
from versa.models.base import AudioModel
from versa.models.piecewise import mean_over_pieces
from versa.models.quality.torch_hub import hub_folder, hub_weights
from versa.models.runtime import device
from versa.models.weights import Weights

RATE = 16000
REPOSITORY = "tarepan/SpeechMOS:v1.2.0"

# Where torch hub keeps the repository, and where that code keeps its weights.
_CODE_FOLDER = "tarepan_SpeechMOS_v1.2.0"
_CHECKPOINT = "checkpoints/utmos22_strong_step7459_v1.pt"


@dataclass(frozen=True)
class Utmos(AudioModel[float]):
    kind: ClassVar[str] = "utmos22-strong"
    libraries = ("soxr", "torch", "torchaudio")
    unsigned: ClassVar[tuple[str, ...]] = ("hub", "use_gpu")

    weights: Weights
    hub: Path
    use_gpu: bool = False
    code: str = REPOSITORY

    def load(self) -> Any:
        with hub_folder(self.hub):
            return _load_from_hub().to(device(self.use_gpu)).eval().requires_grad_(False)

    def compute(self, inputs: Sequence[Clip]) -> list[float]:
        return [mean_over_pieces(clip.at(RATE), RATE, self._score) for clip in inputs]

    def _score(self, samples: Samples) -> float:
        import torch

        audio = torch.tensor(samples[None], dtype=torch.float32, device=device(self.use_gpu))
        return self.network(audio, RATE).item()


def utmos_model(trust_remote_code: bool, cache_dir: str | None, use_gpu: bool) -> Utmos:
    if not trust_remote_code:
        raise ModelUnavailable(
            f"utmos downloads and runs code from the GitHub repository {REPOSITORY}. Add "
            "`trust_remote_code: true` to allow that, or take utmos out of predictor_types; "
            "dnsmos and plcmos need no download."
        )
    advice = (
        f"Run it once on a machine that reaches GitHub, copy `{_CODE_FOLDER}` and `checkpoints` "
        "from its torch hub folder, and give the folder that holds them as cache_dir."
    )
    with hub_folder(cache_dir) as hub:
        return Utmos(hub_weights(_CHECKPOINT, _load_from_hub, str(hub), advice), hub, use_gpu)


def _load_from_hub() -> Any:
    import speechmos
    import torch

    code = Path(torch.hub.get_dir()) / _CODE_FOLDER
    origin, source = (str(code), "local") if code.is_dir() else (REPOSITORY, "github")
    # The repository's package has the name of Microsoft's, which holds PLCMOS. Their modules
    # differ, so one package with both folders serves both.
    namesake = str(code / "speechmos")
    speechmos.__path__.append(namesake)
    try:
        return torch.hub.load(origin, "utmos22_strong", source=source, trust_repo=True)
    finally:
        speechmos.__path__.remove(namesake)
