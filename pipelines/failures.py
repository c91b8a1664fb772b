"""Saying why a run failed, and posting that to the user's webhook."""

import errno
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from restock.assets.common.errors import InputError
from restock.pipelines.settings import sound_settings

NO_ROOM = re.compile(
    "No space left|disk is full|quota exceeded|File too large|not enough space", re.IGNORECASE
)
NO_ROOM_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
LEAST_ROOM = 1 << 20
POST_SECONDS = 10


def chain(error: BaseException | None) -> list[BaseException]:
    found = []
    while error and error not in found:  # a cause that is raised again makes a loop
        found.append(error)
        error = error.__cause__ or error.__context__
    return found


def out_of_room(project: Path, error: BaseException) -> bool:
    """Each library has its own error for a full disk, and some only say that a write failed."""
    full = project.is_dir() and shutil.disk_usage(project).free < LEAST_ROOM
    causes = chain(error)
    if any(isinstance(each, InputError) for each in causes):
        # Its text quotes a file or a database server, whose quota is not this machine's.
        return any(isinstance(each, OSError) and each.errno in NO_ROOM_CODES for each in causes)
    return any(NO_ROOM.search(str(each)) or (full and "I/O" in str(each)) for each in causes)


@contextmanager
def reporting(project: Path, overrides: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if any(not isinstance(each, Exception | GeneratorExit) for each in chain(error)):
            raise KeyboardInterrupt from error  # DuckDB turns Ctrl-C into an error of its own
        if out_of_room(project, error):
            full = OSError(f"The disk that holds {project} is full. Free some space and run again.")
            post(project, str(full), overrides)
            raise full from error
        post(project, str(error) or type(error).__name__, overrides)
        raise


def post(project: Path, cause: str, overrides: Sequence[str] = ()) -> None:
    """The address often holds a secret, so it is never shown, and a redirect is not followed."""
    if not (address := sound_settings(project, overrides).webhook or os.environ.get("RESTOCK_WEBHOOK")):
        return
    from urllib import request

    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    name = project.resolve().name
    # Chat services read links and mentions between angle brackets.
    text = (
        f"restock failed for {name}: {cause}".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    )
    body = json.dumps({"text": text, "project": name, "error": cause}).encode()
    try:
        sent = request.Request(address, body, {"Content-Type": "application/json"})
        with opener.open(sent, timeout=POST_SECONDS) as answer:
            fault = answer.status >= 300 and f"status {answer.status}"
    except Exception as error:
        fault = type(error).__name__
    if fault:
        print(f"The webhook did not take the failure notice ({fault}).", file=sys.stderr)
