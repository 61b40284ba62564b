"""The optimisation loop that every stage shares: seeded, with a progress bar and frequent checkpoints."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from deixis.model.networks.in_torch import upload
from deixis.model.runtime.devices import usable_cores
from deixis.model.training.checkpoints import Checkpoints

Batch = TypeVar("Batch")
STEPS_PER_REPORT = 50
MOST_WORKERS = 14


@dataclass
class _Batches(Dataset[Batch], Generic[Batch]):
    make: Callable[[int], Batch]
    steps: range

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, place: int) -> Batch:
        return self.make(self.steps[place])


def in_parallel(make: Callable[[int], Batch], steps: range, workers: int) -> Iterator[Batch]:
    """In order. The workers are forks, so they share what this process has loaded."""
    context = "fork" if workers else None
    batches = _Batches(make, steps)
    return iter(
        DataLoader(batches, None, num_workers=workers, collate_fn=_unchanged, multiprocessing_context=context)
    )


def _unchanged(batch: Batch) -> Batch:
    return batch


@dataclass(frozen=True)
class Schedule:
    """The rates rise for some steps, stay, and fall to zero over the last share of the run."""

    rising_steps: int
    falling_share: float

    def steady_steps(self, steps: int) -> int:
        return int(steps * (1 - self.falling_share))

    def factor(self, step: int, steps: int) -> float:
        falling = steps - self.steady_steps(steps)
        return min(1, (step + 1) / self.rising_steps, (steps - step) / max(falling, 1))


CONSTANT = Schedule(1, 0)


@dataclass(frozen=True)
class Run:
    """What is common to all the steps of one stage."""

    seed: int
    device: str
    checkpoints: Path
    # For a checkpoint that a longer run can carry on from.
    lasting: Path | None = None

    @property
    def workers(self) -> int:
        """Processes that prepare batches. On a CPU, the cores are better spent on the steps."""
        return 0 if self.device == "cpu" else min(MOST_WORKERS, usable_cores() - 1)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return upload(np.ascontiguousarray(array), self.device)

    def half_precision(self) -> torch.autocast:
        """bfloat16, where the hardware has it. Emulating it is slower than full precision."""
        kind = "cpu" if self.device == "cpu" else "cuda"
        is_native = torch.cpu._is_avx512_bf16_supported() if kind == "cpu" else _gpu_has_bfloat16()
        return torch.autocast(kind, torch.bfloat16, enabled=is_native)

    @contextmanager
    def _arithmetic(self) -> Iterator[None]:
        """A GPU may round its products. A CPU's threads must not race to add up a row's gradient."""
        order, precision = torch.get_deterministic_debug_mode(), torch.get_float32_matmul_precision()
        torch.set_deterministic_debug_mode("error" if self.device == "cpu" else order)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        torch.set_float32_matmul_precision(precision if self.device == "cpu" else "high")
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(order)
            torch.set_float32_matmul_precision(precision)

    def fit(
        self,
        name: str,
        rates: Mapping[nn.Module, float],
        steps: int,
        batch: Callable[[int], Batch],
        loss: Callable[[Batch], torch.Tensor],
        *,
        decay: float = 0.05,
        schedule: Schedule | None = None,
        floors: Mapping[nn.Module, float] | None = None,
    ) -> None:
        """A batch follows from its step, so a resumed run ends with the same weights as an unbroken one.

        Gradients are clipped, unless the rates are constant. `floors` are Adam's epsilons: without one, a
        table's row that is seldom used moves as far for the faintest gradient as for the strongest.
        """
        schedule = schedule or Schedule(1 + steps // 25, 0.96)
        module = nn.ModuleList(rates).to(self.device).train()
        # A module within a later one keeps its own rate.
        owners = {weight: part for part in reversed(list(rates)) for weight in part.parameters()}
        groups = [
            {
                "params": [weight for weight in part.parameters() if owners[weight] is part],
                "eps": (floors or {}).get(part, 1e-8),
            }
            for part in rates
        ]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
        shared = self.lasting and self.lasting / f"{name}.pt"
        checkpoints = Checkpoints(self.checkpoints / f"{name}.pt", shared, schedule.steady_steps(steps))
        done, recent = checkpoints.restore(module, optimiser), []
        batches = in_parallel(batch, range(done, steps), self.workers)
        progress = tqdm(batches, desc=name, initial=done, total=steps, unit="step", mininterval=5)
        for step, items in enumerate(progress, start=done):
            torch.manual_seed(self.seed * 1_000_003 + step)
            for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
                group["lr"] = rate * schedule.factor(step, steps)
            optimiser.zero_grad()
            with self._arithmetic():
                value = loss(items)
                value.backward()
            if schedule is not CONSTANT:
                nn.utils.clip_grad_norm_(module.parameters(), 1)
            optimiser.step()
            recent.append(value.detach())
            if len(recent) == STEPS_PER_REPORT:
                progress.set_postfix(loss=f"{torch.stack(recent).mean().item():.4f}", refresh=False)
                recent = []
            checkpoints.save_if_due(step + 1, module, optimiser)
        module.eval()

    def shuffled(self, count: int, size: int, epochs: float) -> tuple[int, Callable[[int], np.ndarray]]:
        """The steps for so many passes over `count` items, and each step's items."""
        size = min(size, count)
        random = np.random.default_rng(self.seed)
        order = np.concatenate([random.permutation(count) for _ in range(int(epochs) + 1)])
        return max(1, int(epochs * count / size)), lambda step: order[step * size : (step + 1) * size]


def _gpu_has_bfloat16() -> bool:
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(False)
