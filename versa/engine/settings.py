"""How a run is carried out. Only `precision` moves a score."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from versa.errors import Refusal
from versa.io.cache import Cache
from versa.io.cache_size import default_cache_folder
from versa.io.files import user_path
from versa.models.runtime import Precision
from versa.models.weights import require_package


@dataclass(frozen=True)
class Settings:
    """The scorer's flags of the same names.

    Attributes:
        tolerate_unavailable: A model that cannot be had fails each item instead of the run.
    """

    use_gpu: bool = False
    rank: int | None = None
    cache_folder: str | Path | None = None
    no_cache: bool = False
    resume: bool = False
    scoring_mode: Literal["utterance", "metric"] = "utterance"
    num_workers: int | None = None
    batch_size: int = 8
    timeout: float | None = None
    precision: Precision = "exact"
    ray: str | None = None
    tolerate_unavailable: bool = False

    def __post_init__(self) -> None:
        for name, least in (("num_workers", 0), ("batch_size", 1), ("timeout", 1)):
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise Refusal(f"--{name} must be at least {least}, not {value}")
        if self.precision not in ("exact", "fast"):
            raise Refusal(f"precision must be 'exact' or 'fast', not {self.precision!r}")
        if self.ray:
            require_package("ray", extra="ray")

    @property
    def for_metrics(self) -> dict[str, Any]:
        """What setup and inference functions may ask for by name."""
        return {"use_gpu": self.use_gpu, "precision": self.precision}

    def open_cache(self) -> Cache:
        if self.no_cache:
            return Cache()
        return Cache(user_path(self.cache_folder or default_cache_folder()))
