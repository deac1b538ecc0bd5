"""The base of everything that `save` can write."""

from typing import Any, ClassVar


class Stored:
    """An object whose attributes are its state.

    The attributes' names are part of the saved format: changing one takes a migration in `saving.py`.
    Those in `_caches` can be rebuilt, and come back from a save, a pickle or a copy as None.
    """

    _caches: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: None if name in self._caches else value for name, value in vars(self).items()}
