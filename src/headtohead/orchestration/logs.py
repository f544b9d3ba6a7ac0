"""Keeping Prefect's logs readable."""

import logging

from headtohead.errors import HeadToHeadError


def hide_our_tracebacks() -> None:
    """Our errors explain themselves, and Prefect logs their message with the final state."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_is_no_traceback_of_ours)


def _is_no_traceback_of_ours(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HeadToHeadError))
