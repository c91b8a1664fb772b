"""Replaces several files of a folder in one instant, and leaves the folder and its other files as they are.

Each file first becomes a link, through one pointer, to its old content. Turning the pointer is the instant.
Each link then gives way to the new file, so links are seen only after a kill, and read rightly even then.
Where there are no links, the files are renamed one by one, and the next run finishes what a kill left.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

WORK = ".publishing"


@contextmanager
def switching(folder: Path) -> Iterator[Path]:
    """A folder to write in. Its files move to the same places in `folder` if nothing fails."""
    recover(folder)
    work = folder / WORK
    (work / "new").mkdir(parents=True)
    try:
        yield work / "new"
        names = _files(work / "new")
        _flush(work, [Path("new", name) for name in names])
        if _point(work, "old"):
            _link(folder, names)
            _point(work, "new", required=True)
        else:
            for name in names:
                with suppress(FileNotFoundError):
                    (folder / name).open("r+b").close()  # Windows refuses if Excel has it open
            (work / "new").rename(work / "now")
        _flush(work, [Path()])
    finally:
        recover(folder)


def recover(folder: Path) -> None:
    """Finish a switch whose instant has passed, or undo one whose instant has not."""
    if not (work := folder / WORK).exists():
        return
    names = _files(work / "now")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "now" / name).replace(folder / name)
    for name in _files(work / "new"):
        if (path := folder / name).is_symlink() and not path.exists():
            path.unlink()
        for parent in name.parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    _flush(folder, [name.parent for name in names])
    shutil.rmtree(work)


def share(source: Path, target: Path) -> None:
    """A second name for a file, or else a copy."""
    try:
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copy2(source, draft := target.with_name(f".{target.name}"))
        draft.replace(target)


def _files(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file())


def _point(work: Path, at: str, required: bool = False) -> bool:
    if os.name == "nt":  # which cannot replace a link to a folder
        return False
    try:
        (work / "link").symlink_to(at)
    except OSError:
        if required:
            raise
        return False
    (work / "link").replace(work / "now")
    return True


def _link(folder: Path, names: list[Path]) -> None:
    work, there = folder / WORK, [name for name in names if (folder / name).exists()]
    for name in there:
        (work / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        share(folder / name, work / "old" / name)
    _flush(work, [Path("old", name) for name in there])
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "link").symlink_to(os.path.relpath(work.resolve() / "now" / name, path.parent.resolve()))
        (work / "link").replace(path)
    _flush(folder, [name.parent for name in names])


def _flush(root: Path, names: Iterable[Path]) -> None:
    """Force these paths, and the folders from them up to `root`, onto the disk."""
    for path in {root / each for name in names for each in (name, *name.parents)}:
        if os.name != "nt" or path.is_file():
            handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
            try:
                os.fsync(handle)
            except OSError:
                if path.is_file():  # some network drives cannot flush a folder
                    raise
            finally:
                os.close(handle)
