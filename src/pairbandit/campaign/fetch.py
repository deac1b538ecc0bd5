"""Downloading published screens from their authors' repositories, at pinned commits, and converting their tables."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pairbandit import _checks
from pairbandit._files import explained, make_folder, write_text
from pairbandit._types import PathLike
from pairbandit.errors import FileAccessError, FileFormatError
from pairbandit.tables.writing import csv_text

Tables = tuple[Any, Any, Any]


@dataclass(frozen=True)
class Screen:
    address: str
    hashes: dict[str, str]  # the licence comes first
    convert: Callable[[Path], Tables]
    credit: str


def _joined(table: Any, columns: list[str]) -> Any:
    return table[columns].agg(" | ".join, axis=1)


def _buchwald_hartwig(folder: Path) -> Tables:
    parts = ["ligand", "base", "additive"]
    described = {part: pd.read_csv(folder / f"{part}.csv", index_col="name") for part in ("aryl_halide", *parts)}
    runs = pd.read_csv(folder / "data_table.csv")
    for part, table in described.items():  # controls have no descriptors, and nor has one additive
        runs = runs[runs[part].isin(table.index)]
    conditions = runs[parts].drop_duplicates()
    names = pd.Index(_joined(conditions, parts), name="id")
    right = pd.concat([described[part].loc[conditions[part]].set_axis(names) for part in parts], axis=1)
    outcomes = pd.DataFrame({"left": runs["aryl_halide"], "right": _joined(runs, parts), "reward": runs["yield"]})
    return described["aryl_halide"].rename_axis("id").reset_index(), right.reset_index(), outcomes


def _ch_arylation(folder: Path) -> Tables:
    runs = pd.read_csv(folder / "aryl-scope-ligand.csv")
    runs["id"] = _joined(runs, ["electrophile_name", "nucleophile_name"])
    left = runs[["id", "electrophile_smiles", "nucleophile_smiles"]].drop_duplicates()
    right = runs[["ligand_name", "ligand_smiles"]].drop_duplicates().rename(columns={"ligand_name": "id"})
    return left, right, pd.DataFrame({"left": runs["id"], "right": runs["ligand_name"], "reward": runs["yield"]})


SCREENS = {
    "buchwald-hartwig": Screen(
        "https://raw.githubusercontent.com/doylelab/rxnpredict/57e15fdb7f7483c6bf3a601df69f6ac9e5af6965",
        {
            "LICENSE.txt": "0bb1b3bc29bf8fa4f5a2063a3d6bbaec6d2e849d86efef855c765382cb0d427d",
            "data_table.csv": "fe310b50897e97578078558909efc2edaa7b98ad8939b1caad740a718398ed62",
            "R/aryl_halide.csv": "0f979fd7e875f883b2998fb5e23abcb468bb6cef4511c2a64c2ca46397825104",
            "R/ligand.csv": "1b96791f1378593df1f2bb0c425a4bf06388b577760a049cbc3fbfe1b9e103ee",
            "R/base.csv": "3b3bac99c4dda4a7ee181f7dd951798b1f67f724fcf9451b218e71165e1e5408",
            "R/additive.csv": "3d9ba693e77b5087a827662d9412cb0c1179eadb2df8480928e31019b2cf597c",
        },
        _buchwald_hartwig,
        "Data: Ahneman, Estrada, Lin, Dreher and Doyle, Science 360:186 (2018); MIT licence. "
        "Changed: split into three tables, without the controls and the additive that has no descriptors.",
    ),
    "ch-arylation": Screen(
        "https://raw.githubusercontent.com/doyle-lab-ucla/ochem-data/e739f4d4d2002218fd225de5e8b2e6c235cabd6b",
        {
            "LICENSE.md": "f5b745ef98087f531e719ee8ca6a96809444573ecc7173c6fa68eaad39b3cc3f",
            "deebo/aryl-scope-ligand.csv": "c522309d47837fc8b01219d4a67672837608ae7ed08e1010305ffef1eb363f90",
        },
        _ch_arylation,
        "Data: Wang et al., Identifying general reaction conditions by bandit optimization, Nature 626:1025 (2024); "
        "CC BY 4.0. Changed: split into three tables.",
    ),
}


def fetch(name: str, out: PathLike, mirror: str | None = None) -> str:
    """Write left.csv, right.csv, outcomes.csv and CREDIT.txt, and return the credit.

    `mirror` is the address of a folder that holds the authors' files side by side.
    """
    screen = SCREENS[_checks.one_of("the screen", name.lower().replace("_", "-"), SCREENS)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            _download(
                f"{mirror.rstrip('/')}/{Path(file).name}" if mirror else f"{screen.address}/{file}", digest, scratch
            )
            for file, digest in screen.hashes.items()
        ]
        texts = dict(zip(("left.csv", "right.csv", "outcomes.csv"), map(csv_text, screen.convert(Path(scratch)))))
        texts["CREDIT.txt"] = f"{screen.credit}\n\n{paths[0].read_text(encoding='utf-8')}"
    for file, text in texts.items():
        path = Path(out, file)
        with explained("read", path):
            if path.exists() and path.read_bytes() != text.encode():
                raise FileAccessError(f"{path} already exists and is left alone; choose another folder")
    for file, text in texts.items():
        write_text(make_folder(out) / file, text)
    return screen.credit


def _download(address: str, digest: str, folder: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    try:
        downloader = pooch.HTTPDownloader(timeout=20)
        return Path(pooch.retrieve(address, digest, address.rpartition("/")[2], folder, downloader=downloader))
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the server answered {status}" if status else "there is no connection; is this machine offline?"
        raise FileAccessError(f"cannot download {address}: {cause}") from None
    except ValueError:
        raise FileFormatError(f"{address} does not have the published file's hash, so nothing was written") from None
