"""The one folder that the app may touch: its campaigns, and a hidden one within it for what is not yet stored."""

import hashlib
import os
import re
import secrets
import shutil
import tempfile
import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from pairbandit._files import explained, make_folder
from pairbandit.errors import InvalidInputError

MOST_UPLOAD_MB = 50
#: Only this many of the latest uploads are kept.
_UPLOADS_KEPT = 40
CAMPAIGN_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SCRATCH, _PUT_AWAY = ".pairbandit-app", "Put away"
#: Characters, and then whole names, that some operating system does not allow for a file.
_UNFIT = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_RESERVED = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Upload(os.PathLike[str]):
    """The path of an uploaded file. It prints as the file's own name, so that messages use the name the user knows."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.path.name

    @property
    def reference(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"


class Folder:
    """The app's folder of campaigns, which is made if it is absent. `scratch` is its hidden folder for drafts."""

    def __init__(self, path: Path) -> None:
        self.path = make_folder(path).resolve()
        with explained("write in", path):
            self._clear_abandoned()
            self.scratch = Path(tempfile.mkdtemp(prefix=f"{_SCRATCH}-{os.getpid()}-", dir=self.path))
        self._uploads: dict[str, Upload] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def campaigns(self, put_away: bool = False) -> dict[str, Path]:
        """Return the campaigns in use, or those that are `put_away`, by file name.

        Symbolic links are left out, since they may lead out of the folder.
        """
        place = self.path / _PUT_AWAY if put_away else self.path
        with explained("read", place):
            paths = place.iterdir() if place.is_dir() and not place.is_symlink() else ()
            return {
                path.name: path
                for path in sorted(paths, key=lambda path: path.name.casefold())
                if path.suffix.lower() in CAMPAIGN_SUFFIXES
                and path.name.isprintable()
                and not path.name.startswith(".")
                if path.is_file() and not path.is_symlink()
            }

    def new_campaign(self, name: str) -> Path:
        """Return the path for a new campaign of this name, and refuse a name that is invalid or taken."""
        name = name.removesuffix(".db")
        if not name:
            raise InvalidInputError("give the campaign a name")
        if _UNFIT.search(name) or not name.isprintable() or name.startswith(".") or _RESERVED.fullmatch(name):
            raise InvalidInputError(
                "the name is also its file's, so it cannot start with a dot or have / \\ : * ? \" < > |"
            )
        if len(name) > _LONGEST_NAME:
            raise InvalidInputError(f"the name is past the limit of {_LONGEST_NAME} characters")
        if self._is_taken(name):
            raise InvalidInputError(f"there is already a campaign named {name}; choose another name")
        return self.path / f"{name}.db"

    def free_name(self, wish: str) -> str:
        wish = wish.lstrip(".")[: _LONGEST_NAME - 4]
        names = (wish if number == 1 else f"{wish} {number}" for number in range(1, 1000))
        return next((name for name in names if not self._is_taken(name)), wish)

    def take_in(self, draft: Path, name: str) -> Path:
        with self._lock, explained("write", name):
            return draft.rename(self.new_campaign(name))

    def rename(self, campaign: Path, name: str) -> Path:
        is_respelt = name.casefold() == campaign.stem.casefold()  # then its name is taken, but only by itself
        if not is_respelt or (name != campaign.stem and campaign.with_stem(name).name in os.listdir(self.path)):
            return self.take_in(campaign, name)
        with self._lock, explained("rename", campaign.name):
            return campaign.rename(campaign.with_stem(name))

    def put_away(self, campaign: Path) -> None:
        """Move a campaign into the subfolder "Put away", from which `take_in` brings it back."""
        if (place := self.path / _PUT_AWAY).is_symlink():
            raise InvalidInputError(f"{_PUT_AWAY} is a link, which may lead out of the folder; remove it")
        with self._lock, explained("put away", campaign.name):
            stems = (campaign.stem if number == 1 else f"{campaign.stem} {number}" for number in count(1))
            paths = (make_folder(place) / f"{stem}{campaign.suffix}" for stem in stems)
            campaign.rename(next(path for path in paths if not os.path.lexists(path)))

    def scratch_file(self, suffix: str) -> Path:
        return self.scratch / f"{secrets.token_hex(16)}{suffix}"

    def keep_upload(self, name: str, content: bytes) -> Upload:
        """Save an uploaded file. The same file gets the same reference, so that a form sent twice is recognised."""
        name = "".join(filter(str.isprintable, _UNFIT.sub("_", name)))[-_LONGEST_NAME:].strip(". ")
        name = f"_{name}" if not name or _RESERVED.fullmatch(name) else name
        upload = Upload(self.scratch / hashlib.sha256(name.encode() + content).hexdigest()[:32] / name)
        with self._lock, explained("keep", name):
            if not self._uploads.pop(upload.reference, None):
                upload.path.parent.mkdir(exist_ok=True)
                upload.path.write_bytes(content)
            self._uploads[upload.reference] = upload
            for old in list(self._uploads)[:-_UPLOADS_KEPT]:
                shutil.rmtree(self._uploads.pop(old).path.parent, ignore_errors=True)
        return upload

    def upload(self, reference: str) -> Upload:
        if reference not in self._uploads:
            raise InvalidInputError("that file is no longer here; choose it again")
        return self._uploads[reference]

    def _is_taken(self, name: str) -> bool:
        return f"{name}.db".casefold() in map(str.casefold, os.listdir(self.path))

    def _clear_abandoned(self) -> None:
        """Delete the scratch folders that were left by apps that were killed."""
        for path in self.path.iterdir():
            owner = re.fullmatch(rf"{re.escape(_SCRATCH)}-(\d{{1,9}})-\w+", path.name)
            if owner and not psutil.pid_exists(int(owner[1])):
                shutil.rmtree(path, ignore_errors=True)
