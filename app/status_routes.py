"""What an operator asks of the server."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

import deixis
from deixis.app.errors import documented
from deixis.app.schemas import IndexInfo, Info, Status
from deixis.app.service import TheService

router = APIRouter(tags=["Status"])


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse("docs")


@router.get("/health")
async def health() -> Status:
    """Answers as long as the process is alive, also while the model loads."""
    return Status(status="ok")


@router.get("/ready", responses=documented(503))
async def ready(service: TheService) -> Status:
    """Answers 200 when the server can link."""
    await service.batcher.check_ready()
    return Status(status="ready")


@router.get("/info", responses=documented(401, 503))
async def info(service: TheService) -> Info:
    """The model, where it really runs, and the limits."""
    engine = service.batcher.engine
    return Info(
        version=deixis.__version__,
        model=engine.bundle.model,
        entities=len(engine.pipeline.store.entities),
        device=engine.encoder.device,
        runtime=engine.encoder.runtime,
        index=IndexInfo(kind=engine.search.kind, device=engine.search.device),
        threshold=engine.bundle.manifest.threshold,
        threads=engine.threads,
        batch_tokens=service.batcher.batch_tokens,
        limits=service.settings.limits,
    )


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401))
async def metrics(service: TheService) -> Response:
    """Counts and timings, for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
