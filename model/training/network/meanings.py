"""The meanings stage: the untrained encoder's mean state over each entity's title and definition."""

from itertools import chain

import numpy as np
import torch
from torch import nn
from tqdm import tqdm
from tqdm.contrib.concurrent import thread_map

from deixis._shared.files import file_digest
from deixis.model.encoder.packed import WEIGHTS, read_packed
from deixis.model.encoder.pretrained import read_config
from deixis.model.encoder.runtimes import Encoder, EncoderPlan
from deixis.model.networks.in_torch import upload
from deixis.model.training.network.evidence import ENTITIES_AT_ONCE, PIECE_FILES
from deixis.model.training.network.start import open_cutter
from deixis.model.training.stages import Job

MEANINGS = "meanings.npy"
TASK = "Reading titles"
# So many short windows stay in a processor's cache.
WINDOWS_ON_A_CPU = 128


def read_meanings(job: Job) -> None:
    start = job.inputs["start"]
    pieces = np.hstack([np.load(job.inputs["evidence"] / name) for name in PIECE_FILES])
    cutter, weights, taps = open_cutter(start), start / WEIGHTS, (read_config(start)["num_hidden_layers"],)
    plan = EncoderPlan(lambda: (start, read_packed(weights)), file_digest(weights), taps)
    encoder, _ = plan.load(job.device, job.cache)
    parts = {low: job.scratch / f"{low}.npy" for low in range(0, len(pieces), ENTITIES_AT_ONCE)}

    def read_part(low: int) -> None:
        windows = [cutter.framed(row[row > 0].tolist()) for row in pieces[low : low + ENTITIES_AT_ONCE]]
        np.save(draft := parts[low].with_suffix(".draft.npy"), _mean_states(encoder, windows))
        draft.replace(parts[low])

    missing = [low for low, path in parts.items() if not path.exists()]
    if job.device == "cpu":
        thread_map(read_part, missing, max_workers=torch.get_num_threads(), desc=TASK, mininterval=5)
    else:
        for low in tqdm(missing, TASK, mininterval=5):
            read_part(low)
    np.save(job.out / MEANINGS, np.concatenate(list(map(np.load, parts.values()))))


@torch.inference_mode()
def _mean_states(encoder: Encoder, windows: list[list[int]]) -> np.ndarray:
    size = WINDOWS_ON_A_CPU if encoder.device == "cpu" else len(windows)
    passes = (
        encoder.encode(list(map(np.array, windows[i : i + size]))) for i in range(0, len(windows), size)
    )
    states = torch.cat(list(map(torch.as_tensor, chain.from_iterable(passes)))).float()
    owners = upload(np.repeat(np.arange(len(windows)), list(map(len, windows))), encoder.device)
    sums = states.new_zeros(len(windows), states.shape[1]).index_add(0, owners, states)
    return nn.functional.normalize(sums).half().cpu().numpy()
