"""Logs as JSON lines, which never hold users' text or the API key."""

import logging
import traceback
import warnings
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

log = structlog.stdlib.get_logger("deixis")


def configure_logs() -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _frames_without_message,
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    structlog.configure(
        [*shared, formatter.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory()
    )
    handler = logging.StreamHandler()
    rendering: list[Processor] = [formatter.remove_processors_meta, structlog.processors.JSONRenderer()]
    handler.setFormatter(formatter(foreign_pre_chain=shared, processors=rendering))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("deixis").setLevel(logging.INFO)
    # rdflib quotes the literals and IRIs that it dislikes.
    logging.getLogger("rdflib").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="rdflib")


def _frames_without_message(logger: object, level: str, event: EventDict) -> EventDict:
    """An exception's message can quote the text that caused it, so only its type and place are kept."""
    raised = event.pop("exc_info", None)
    error = raised[1] if isinstance(raised, tuple) else raised
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)
        event["error"] = type(error).__name__
        event["traceback"] = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return event
