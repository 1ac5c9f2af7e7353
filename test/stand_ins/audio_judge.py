import os

from tools.checks.loopback_judge import LoopbackJudge, saying


def options(folder):
    """The server lasts as long as the process, and so does the environment that points to it."""
    judge = LoopbackJudge(lambda request: saying({"answer": 1 + len(request.audio) % 5}))
    os.environ.update(judge.environment)
    return {}
