"""Made-up exports of plate readers, in random layouts, with the reading that each well truly has."""

import random
from string import ascii_uppercase

from pairbandit.tables.wells import ROW_NAMES, SHAPES

SETTINGS = [
    ["Software Version", "3.11.19"], ["Date", "12/03/2024"], ["Time", "10:14:02"], ["Plate Number", "Plate 1"],
    ["Read", "Absorbance Endpoint"], ["", "Wavelengths:  450, 630"], ["Flashes", "", 10], ["Part of Plate", "A1-H12"],
    ["Plate", "Repeat", "Barcode", "Height"], [1, 1, "", 14.4], ["Gain", 48], ["Reference well", "H12"], [],
    ["Protocol: standard; fast, dry"], ["X", 10], ["N", 96], ["Repeats", 1], ["Actual Temperature:", 24.5], [],
]  # fmt: skip
FORMS = ["grid", "grid", "interleaved", "side by side", "no letters", "bare", "on its side", "list", "across", "split"]


class Export:
    """`rows` are its cells, and `reads` has each block's value by well.

    It `is_plain` if nothing in it is in doubt, so that a refusal would be a failure too.
    """

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.wells = rng.choice([96, 96, 96, 96, 384, 384, 1536] if seed % 4 == 0 else [24, 96, 96, 384])
        self.separator = rng.choice(["\t", "\t", ",", ";", "|", " ", None])
        self.has_commas = self.separator in ("\t", ";") and rng.random() < 0.3
        self.rows, self.reads, self.forms, self.is_plain = self._settings(), [], [], self.separator != " "
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            if rng.random() < 0.3:
                self._add(self._map())
            self.forms.append(form := rng.choice(FORMS))
            self._add(getattr(self, "_" + form.replace(" ", "_"))())
        if rng.random() < 0.3:
            self._add(self._map())
        self.rows += [[], *self._settings()]

    def text(self):
        width = max(map(len, self.rows)) * (self.rng.random() < 0.3 and self.separator != " ")
        lines = [[self._written(cell) for cell in row] + [""] * (width - len(row)) for row in self.rows]
        if self.separator == " ":
            lines = [[cell.rjust(9) for cell in line] for line in lines]
        return "".join(self.separator.join(line) + "\r\n" for line in lines)

    def _written(self, cell):
        return str(cell).replace(".", ",") if self.has_commas and isinstance(cell, float) else str(cell)

    def _settings(self):
        return self.rng.sample(SETTINGS, self.rng.choice([0, 2, 8, len(SETTINGS)]))

    def _add(self, rows):
        margin = [""] * self.rng.choice([0, 0, 0, 1, 2])
        title = [[f"Read {len(self.reads)}"], *[[]] * self.rng.choice([0, 0, 1])] * (self.rng.random() < 0.7)
        self.rows += [[]] * bool(self.rows) + title + [margin + row if row else row for row in rows]

    def _part(self, whole=False):
        """The plate's rows and columns that were read, from 0 and from 1."""
        (height, width), rng = SHAPES[self.wells], self.rng
        if whole or rng.random() < 0.6:
            return list(range(height)), list(range(1, width + 1))
        top, left = rng.randrange(height - 2), rng.randrange(1, width - 1)
        return list(range(top, rng.randint(top + 3, height))), list(range(left, rng.randint(left + 3, width + 1)))

    def _read(self, rows, columns, gaps=0.0):
        rng = self.rng
        draw = rng.choice(
            [lambda: round(rng.uniform(0.04, 0.99), 4), lambda: rng.randrange(60_000), lambda: rng.randrange(30)]
        )
        self.reads.append({f"{ROW_NAMES[r]}{c}": draw() for r in rows for c in columns if rng.random() >= gaps})
        return lambda row, column, read=self.reads[-1]: read.get(f"{ROW_NAMES[row]}{column}", "")

    def _letters(self, rows):
        """In one of the makers' spellings that these rows leave no doubt about."""
        spellings = [ROW_NAMES]
        if self.wells == 1536:
            spellings += [[row + part for row in "ABCDEFGH" for part in "abcd"]]
            spellings += [[*ascii_uppercase, *"abcdef"]] * (rows[0] < 26)
        else:
            spellings += [ROW_NAMES, ROW_NAMES, [name.lower() for name in ROW_NAMES]]
        return self.rng.choice(spellings)

    def _numbers(self, columns):
        return self.rng.choice([columns, [f"{column:02}" for column in columns]])

    def _map(self):
        rows, columns = self._part()
        name = self.rng.choice([lambda r, c: "-", lambda r, c: f"S{r + 8 * c}", lambda r, c: f"{ROW_NAMES[r]}{c}"])
        return [["Layout"], ["", *columns], *([ROW_NAMES[r], *(name(r, c) for c in columns)] for r in rows)]

    def _grid(self):
        (rows, columns), rng = self._part(), self.rng
        value, letters = self._read(rows, columns, rng.choice([0, 0, 0.1])), self._letters(rows)
        title, after = rng.choice([([], None), ([], None), ([], lambda: 450), (["Mean"], rng.random), ([], lambda: "")])
        lines = [[letters[r], *(value(r, c) for c in columns), *([after()] if after else [])] for r in rows]
        footer = [["Mean", *(rng.random() for _ in columns)]] * (rng.random() < 0.15)
        return [
            [rng.choice(["", "<>", "Abs"]), *self._numbers(columns), *title],
            *[[]] * (rng.random() < 0.1),
            *lines,
            *footer,
        ]

    def _interleaved(self):
        rows, columns = self._part()
        reads, letters, is_labelled = (
            [self._read(rows, columns) for _ in range(2)],
            self._letters(rows),
            self.rng.random() < 0.7,
        )
        lines = [
            [letters[r] * (number == 0), *(value(r, c) for c in columns), *[450 + 90 * number] * is_labelled]
            for r in rows
            for number, value in enumerate(reads)
        ]
        return [["", *columns], *lines]

    def _side_by_side(self):
        rows, columns = self._part()
        first, second = (self._read(rows, columns) for _ in range(2))
        between = self.rng.choice([lambda r: [""], lambda r: ["", ROW_NAMES[r]]])
        lines = [
            [ROW_NAMES[r], *(first(r, c) for c in columns), *between(r), *(second(r, c) for c in columns)] for r in rows
        ]
        return [["", *columns, *[""] * len(between(0)), *columns], *lines]

    def _no_letters(self):
        rows, columns = self._part(whole=True)
        value = self._read(rows, columns)
        return [
            ["", "Temperature", *columns],
            *(["", "" if r else 24.5, *(value(r, c) for c in columns)] for r in rows),
        ]

    def _bare(self):
        rows, columns = self._part(whole=True)
        value = self._read(rows, columns)
        return [[value(r, c) for c in columns] for r in rows]

    def _on_its_side(self):
        rows, columns = self._part(whole=True)
        value = self._read(rows, columns)
        return [["", *(ROW_NAMES[r] for r in rows)], *([c, *(value(r, c) for r in rows)] for c in columns)]

    def _listed(self):
        (rows, columns), rng = self._part(), self.rng
        reads = [self._read(rows, columns) for _ in range(rng.choice([1, 1, 2]))]
        places = rng.choice([[(r, c) for r in rows for c in columns], [(r, c) for c in columns for r in rows]])
        return places, reads, self._letters(rows), rng.choice(["{}{}", "{}{:02}"])

    def _list(self):
        places, reads, letters, form = self._listed()
        header = [
            "Plate",
            self.rng.choice(["Well", "Well Position", "Pos."]),
            "Sample",
            *(f"R{n}x" for n in range(len(reads))),
        ]
        times = [["", "", "", *["0s"] * len(reads)]] * (self.rng.random() < 0.3)
        lines = [[1, form.format(letters[r], c), "unknown", *(value(r, c) for value in reads)] for r, c in places]
        return [header, *times, *lines]

    def _across(self):
        places, reads, letters, form = self._listed()
        lines = [[f"0:0{number}:00", 24.5, *(value(r, c) for r, c in places)] for number, value in enumerate(reads)]
        return [["Time", "Temperature", *(form.format(letters[r], c) for r, c in places)], *lines]

    def _split(self):
        places, reads, _, _ = self._listed()
        name = self.rng.choice([lambda r: ROW_NAMES[r], lambda r: r + 1])
        return [
            ["Row", "Col", *(f"R{n}x" for n in range(len(reads)))],
            *([name(r), c, *(v(r, c) for v in reads)] for r, c in places),
        ]
