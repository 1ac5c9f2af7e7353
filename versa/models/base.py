"""The model base class: compute once, look up afterwards."""

import gc
from abc import ABCMeta, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, TypeVar

from numpy.typing import ArrayLike

from versa.errors import ModelUnavailable, reason_for
from versa.io.audio import Clip
from versa.io.cache import MISS, active_cache, fingerprint
from versa.models.weights import Weights

Input = TypeVar("Input")
Result = TypeVar("Result")

_instances: dict[Hashable, Any] = {}
_networks: dict[Hashable, Any] = {}


class _OnePerSettings(ABCMeta):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        model = super().__call__(*args, **kwargs)
        return _instances.setdefault(model, model)


@dataclass(frozen=True)
class Model(Generic[Input, Result], metaclass=_OnePerSettings):
    """A costly function of its input and its settings.

    A subclass is a frozen dataclass whose fields are its settings. It writes `compute`, and
    `load` if it has weights. Inputs are clips, arrays, bytes and JSON data, alone or in tuples;
    results are arrays and JSON data. Raise `version` whenever a change moves the results.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    # Settings that say where and how fast the work is done, not what comes out.
    unsigned: ClassVar[tuple[str, ...]] = ("use_gpu",)

    @abstractmethod
    def compute(self, inputs: Sequence[Input]) -> list[Result]:
        """One result an input, none of them depending on the others in the batch."""

    @property
    def gains_from_batches(self) -> bool:
        """Whether the engine should gather inputs for it."""
        return True

    def load(self) -> Any:
        """Build what `self.network` gives. Called on the first miss."""
        raise NotImplementedError

    def network_key(self) -> Hashable:
        """Models with equal keys share one loaded network."""
        return self

    @property
    def network(self) -> Any:
        key = self.network_key()
        if key not in _networks:
            try:
                _networks[key] = self.load()
            except Exception as error:
                # Remembered, or every item would wait for the same failure.
                _networks[key] = ModelUnavailable(f"cannot load {self}: {reason_for(error)}")
                raise _networks[key] from error
        if isinstance(_networks[key], ModelUnavailable):
            raise ModelUnavailable(str(_networks[key]))
        return _networks[key]

    def identity(self) -> dict[str, Any]:
        """All that moves a result, for cache keys and signatures."""
        identity: dict[str, Any] = {"kind": self.kind, "version": self.version}
        for field in fields(self):
            if field.name not in self.unsigned:
                value = getattr(self, field.name)
                named = isinstance(value, (Weights, Model))
                identity[field.name] = value.identity() if named else value
        return identity

    def one(self, item: Input) -> Result:
        return self.many([item])[0]

    def many(self, inputs: Sequence[Input]) -> list[Result]:
        """Results from the cache, with the distinct misses computed in one batch and stored."""
        cache, identity = active_cache(), self.identity()
        keys = [fingerprint([identity, item]) for item in inputs]
        results = {key: cache.get(key) for key in keys}
        misses = {key: item for key, item in zip(keys, inputs, strict=True) if results[key] is MISS}
        if misses:
            for key, result in zip(misses, self._compute_halving([*misses.values()]), strict=True):
                results[key] = cache.put(key, result)
        return [results[key] for key in keys]

    def _compute_halving(self, inputs: Sequence[Input]) -> list[Result]:
        try:
            return self.compute(inputs)
        except (RuntimeError, MemoryError) as error:
            # PyTorch and CTranslate2 share no exception class for this, only its wording.
            exhausted = isinstance(error, MemoryError) or "out of memory" in str(error)
            if len(inputs) == 1 or not exhausted:
                raise
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        half = len(inputs) // 2
        return self._compute_halving(inputs[:half]) + self._compute_halving(inputs[half:])

    def __str__(self) -> str:
        values = (getattr(self, field.name) for field in fields(self))
        names = [value.name for value in values if isinstance(value, Weights)]
        return f"{' + '.join(names)} ({self.kind})" if names else self.kind


@dataclass(frozen=True)
class AudioModel(Model[Clip, Result]):
    """A model of one clip, which can be called on samples and their rate."""

    def __call__(self, samples: ArrayLike, fs: int) -> Result:
        return self.one(Clip.of(samples, fs))


def unload_networks() -> None:
    """Free every loaded network; each loads again on its next miss."""
    _networks.clear()
    gc.collect()
