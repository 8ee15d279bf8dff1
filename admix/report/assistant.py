"""A second process that draws some of a report's figures, since Matplotlib keeps to one core.

A command starts it early, so that it has loaded Matplotlib when the fits end. It only answers requests, and writes no
file. Nothing depends on it: a figure that it fails to draw is drawn by the command.
"""

import gc
import pickle
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from admix.runtime.process import Process, answer_requests


class Assistant(Process):
    def paint(self, request: bytes) -> Any:
        """What `Painter.paint` gives for these pickled arguments."""
        return self.ask(request)


ASSISTANT: ContextVar[Assistant | None] = ContextVar("assistant", default=None)


@contextmanager
def assisted() -> Iterator[None]:
    """Reports that are written within have an assistant."""
    with ExitStack() as stack:
        with suppress(OSError):  # as under a limit on processes
            stack.enter_context(ASSISTANT.set(stack.enter_context(closing(Assistant(__name__)))))
        yield


def serve() -> None:
    from admix.report.drawing import Painter

    painter = Painter()
    painter.paint(lambda figure: figure.subplots(), "png", 30)  # the first figure loads fonts, and more modules
    gc.freeze()  # so that collections pass over those
    answer_requests(lambda request: painter.paint(*pickle.loads(request)))
