"""`deixis serve`."""

import gc
import os
from dataclasses import replace
from typing import Annotated

from typer import Option

from deixis._cli.options import Loading, loads_model, with_flags
from deixis._shared.limits import Limits
from deixis.app.settings import KEY_VARIABLE, Settings


@with_flags("limits", Limits, prefix="max_")
@loads_model
def serve(
    loading: Loading,
    limits: Limits,
    host: Annotated[str, Option(help="0.0.0.0 serves other machines too.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None,
        Option(min=1, help="Processes, which share the cores and the tables.", show_default="by device"),
    ] = None,
    api_key: Annotated[str | None, Option(help="Require it as a bearer token or as ?key=.")] = None,
    cors_origins: Annotated[str, Option(help="Origins that browsers may call from, with commas, or *.")] = "",
    batch_tokens: Annotated[
        int | None,
        Option(min=1, help="Tokens in one encoder pass. 1 turns batching off.", show_default="by device"),
    ] = None,
) -> None:
    """Serve the HTTP API."""
    # Garbage collection would take a sixth of the imports' time, and find nothing.
    gc.disable()
    from deixis.app import server
    from deixis.model.bundle.gpu_processes import processes_for_gpu
    from deixis.model.runtime.devices import usable_cores

    gc.freeze()
    gc.enable()

    # Typer takes an empty variable for an unset one, which would leave the server open.
    api_key = os.environ.get(KEY_VARIABLE) if api_key is None else api_key
    # People copy addresses with a final slash, which an Origin header never has.
    origins = tuple(origin.rstrip("/") for origin in cors_origins.replace(",", " ").split())
    if workers is None:
        device = loading.device if loading.detector == "bert" else "cpu"
        workers = processes_for_gpu(loading.model, device, usable_cores() // (loading.threads or 1))
    loading = replace(loading, threads=loading.threads or max(1, usable_cores() // workers))
    server.serve(loading, Settings(limits, api_key, origins, batch_tokens), host, port, workers)
