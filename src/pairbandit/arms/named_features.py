"""Features that are given as dictionaries, so that each item names only those that it has."""

import numbers
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pairbandit._checks import LARGEST_VALUE, finite_number
from pairbandit._types import Array
from pairbandit.errors import WrongTypeError

#: An item's features as a map from each name to its value. Features whose value is 0 are left out.
Flat = dict[str, float]


def flattened(features: object, keep_zeros: bool = False) -> Flat:
    """Flatten an item's dictionary of features to names and numbers.

    For example, {"genre": ["drama"], "year": 1994} becomes {"genre=drama": 1.0, "year": 1994.0}.
    """
    if not isinstance(features, Mapping):
        raise WrongTypeError(f"an item's features must be a dictionary, not {features!r}")
    flat: Flat = {}
    for name, value in features.items():
        if not isinstance(name, str | numbers.Integral):
            raise WrongTypeError(f"a feature's name must be text or a whole number, not {name!r}")
        if type(value) is float and 0 < abs(value) <= LARGEST_VALUE:
            flat[str(name)] = value
        else:
            flat.update(entry for entry in _entries(str(name), value) if entry[1] or keep_zeros)
    return flat


def _entries(name: str, value: object) -> Iterator[tuple[str, float]]:
    if isinstance(value, str):
        yield f"{name}={value}", float(value != "")
    elif isinstance(value, Mapping):
        yield from ((f"{name}.{inner}", amount) for inner, amount in flattened(value, True).items())
    elif isinstance(value, set | frozenset):
        yield from _entries(name, sorted(map(str, value)))
    elif isinstance(value, list | tuple | np.ndarray):
        for place, part in enumerate(value):
            yield from _entries(name if isinstance(part, str) else f"{name}[{place}]", part)
    elif value is not None:
        yield name, finite_number(f"the feature {name!r}", value)


class NamedFeatures:
    """The features of many items, as a sparse table in compressed sparse row (CSR) form.

    Item i has the features `names[columns[starts[i]:starts[i + 1]]]`, and the same slice of `values` has their values.
    """

    def __init__(self, items: Sequence[object]) -> None:
        places: dict[str, int] = {}
        starts = [0]
        columns: list[int] = []
        values: list[float] = []
        for flat in map(flattened, items):
            columns += [places.setdefault(name, len(places)) for name in flat]
            values += flat.values()
            starts.append(len(columns))
        self.names = list(places)
        self.starts, self.columns = np.array(starts, np.int64), np.array(columns, np.int64)
        self.values = np.array(values, float)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def at(self, row: int) -> Flat:
        own = slice(self.starts[row], self.starts[row + 1])
        return dict(zip(map(self.names.__getitem__, self.columns[own].tolist()), self.values[own].tolist()))

    def dense(self) -> Array:
        table = np.zeros((len(self), len(self.names)))
        table[np.repeat(np.arange(len(self)), np.diff(self.starts)), self.columns] = self.values
        return table
