"""Where a run's state is saved, so that it outlives a kill and can serve a longer run."""

import time
from pathlib import Path

import torch
from torch import nn

SECONDS_BETWEEN = 180


class Checkpoints:
    """Until the rates start to fall, runs of any length take the same steps, and share a file."""

    def __init__(self, own: Path, shared: Path | None, steady_steps: int) -> None:
        self._own, self._steady_steps, self._saved = own, steady_steps, time.monotonic()
        is_ahead = shared and shared.exists() and _load(shared)[0] > steady_steps
        self._shared = None if is_ahead else shared

    def restore(self, module: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """The steps that are done."""
        for path in (self._own, self._shared):
            if path and path.exists():
                done, weights, moments = _load(path)
                module.load_state_dict(weights)
                optimiser.load_state_dict(moments)
                return done
        return 0

    def save_if_due(self, done: int, module: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        path = self._shared if self._shared and done <= self._steady_steps else self._own
        is_last_shared = path == self._shared and done == self._steady_steps
        if is_last_shared or time.monotonic() - self._saved > SECONDS_BETWEEN:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".partial")
            torch.save((done, module.state_dict(), optimiser.state_dict()), draft)
            draft.replace(path)
            self._saved = time.monotonic()


def _load(path: Path) -> tuple[int, dict[str, torch.Tensor], dict[str, object]]:
    done, weights, moments = torch.load(path, map_location="cpu", weights_only=True)
    return done, weights, moments
