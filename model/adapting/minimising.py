"""Fits a few weights in torch, which serving otherwise does without."""

from collections.abc import Callable, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from deixis._shared.arrays import Floats

# How many labels' worth of belief the weights start with.
PRIOR_STRENGTH = 4.0


def softmax_weights(cases: Sequence[tuple[Floats, int]], prior: list[float]) -> list[float]:
    """A case is a row of signs for each choice, and the right one's place."""
    if not cases:
        return prior
    signs = pad_sequence([torch.tensor(rows, dtype=torch.float64) for rows, _ in cases], batch_first=True)
    is_padding = torch.arange(signs.shape[1]) >= torch.tensor([len(rows) for rows, _ in cases])[:, None]
    start, right = torch.tensor(prior, dtype=torch.float64), torch.tensor([place for _, place in cases])

    def loss(weights: torch.Tensor) -> torch.Tensor:
        logits = (signs @ weights).masked_fill(is_padding, -torch.inf)
        surprise = torch.nn.functional.cross_entropy(logits, right, reduction="sum")
        return surprise + PRIOR_STRENGTH * (weights - start).square().sum() / 2

    return minimised(loss, start)


def minimised(loss: Callable[[torch.Tensor], torch.Tensor], start: torch.Tensor) -> list[float]:
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        (value := loss(weights)).backward()
        return value

    optimiser.step(step)
    return weights.tolist()
