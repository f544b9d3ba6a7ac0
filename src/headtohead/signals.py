"""How a user asks for a stop."""

import signal


def stop_signals() -> list[int]:
    """Ctrl-C, SIGTERM and a closed terminal, unless that is ignored, as under nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]
