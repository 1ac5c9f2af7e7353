"""A worker process: reads pickled work on standard input and answers on standard output.

The first message holds the job, and each later one a chunk. The worker answers with an
`Activity` before each computation and a row after each item.
"""

import logging
import os
import pickle
import sys
import threading
from logging.handlers import QueueHandler
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any, BinaryIO

from versa.engine.chunk import score_chunk
from versa.engine.workers.process import WorkerSetup
from versa.errors import RunAborted, reason_for
from versa.io.cache import use_cache


def main() -> None:
    # Move the pipes to the parent off stdin and stdout, which a metric's code might use.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(message: Any) -> None:
        try:
            # One write, since a metric's own threads may log.
            replies.write(pickle.dumps(message))
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        job: WorkerSetup = pickle.loads(inbox.get())
        logging.getLogger("versa").setLevel(job.log_level)
        # Log records go to the parent, whose handlers the user chose.
        to_parent: Any = SimpleNamespace(put_nowait=reply)
        logging.getLogger("versa").addHandler(QueueHandler(to_parent))
        with use_cache(job.settings.open_cache()):
            modules = job.set_up()
            while True:
                tasks = pickle.loads(inbox.get())
                for row in score_chunk(job.steps, modules, tasks, job.settings.batch_size, reply):
                    reply(row)
    except BaseException as error:  # Also a metric that calls sys.exit().
        reply(error if isinstance(error, RunAborted) else reason_for(error))
        sys.stdout.flush()
        os._exit(1)


def _listen(requests: BinaryIO, inbox: SimpleQueue[bytes]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        # The pipe closed, so the parent is gone. Exit at once, even in the middle of an item.
        os._exit(0)
