"""Which files in `inputs/` are data, and whether they have changed."""

import hashlib
import json
import re
import time
from contextlib import suppress
from pathlib import Path

NOT_DATA = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__macosx/|(readme|licen[cs]e|notes?)(\.\w+)?$|(thumbs\.db|desktop\.ini|_success)$)"
    r"|\.(md|lock|tmp|temp|part|partial|filepart|crdownload|download|swp|bak)$|~$",
    re.IGNORECASE,
)
"""Notes, and the hidden, lock and temporary files of other programs."""
RECENT_NS = 3 * 10**9
"""File times can be this coarse, so a file this new may change again without their showing it."""

Stamps = dict[str, list[int]]


def stamps(project: Path, data_only: bool = True) -> Stamps:
    """The size, inode and times of each input file, by its path in the project."""
    found, folder = {}, project / "inputs"
    waiting = list(folder.iterdir()) if folder.is_dir() else []
    while waiting:
        name = (path := waiting.pop()).relative_to(project).as_posix()
        if data_only and NOT_DATA.search(name):
            continue
        with suppress(OSError):  # gone since it was listed, or unreadable, which the reader reports
            if path.is_dir():
                waiting += path.iterdir()
            else:
                stat = path.stat()
                found[name] = [stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns]
    return dict(sorted(found.items()))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digests(project: Path) -> dict[str, str]:
    """Of each input file's content. A file whose stamp is as it was is not read again."""
    store, found, kept = project / ".restock" / "digests.json", {}, {}
    try:
        known = dict(json.loads(store.read_bytes()))
    except (OSError, ValueError, TypeError):
        known = {}
    now = time.time_ns()
    for name, stamp in stamps(project).items():
        with suppress(OSError):
            found[name] = known.get(f"{name} {stamp}") or digest(project / name)
            if now - stamp[-1] > RECENT_NS:
                kept[f"{name} {stamp}"] = found[name]
    if kept != known:
        with suppress(OSError):
            store.write_text(json.dumps(kept))
    return found
