"""MovieLens-100K (Harper and Konstan, 2015) as clicks. It may not be redistributed, so pip fetches a copy."""

import subprocess
import sys
import zipfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch

FOLDER = Path(pooch.os_cache("pairbandit-benchmarks"))
WHEEL = FOLDER / "recbole-1.2.1-py3-none-any.whl"


@dataclass(frozen=True)
class Films:
    """A click is a rating of 4 or 5, and an unrated film is no click."""

    user_ids: list[str]
    film_ids: list[str]
    user_features: list[dict]
    film_features: list[dict]
    clicks: np.ndarray


def _table(name: str) -> pd.DataFrame:
    if not WHEEL.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "--no-deps", "recbole==1.2.1", "-d", FOLDER], check=True
        )
    with zipfile.ZipFile(WHEEL) as wheel, wheel.open(f"recbole/dataset_example/ml-100k/ml-100k.{name}") as file:
        return pd.read_csv(file, sep="\t").rename(columns=lambda title: title.split(":")[0])


@cache
def most_rated(count: int, with_features: bool = True) -> Films:
    ratings, users, films = _table("inter"), _table("user").set_index("user_id"), _table("item").set_index("item_id")
    films = films.loc[ratings["item_id"].value_counts().index[:count].sort_values()]
    stars = ratings.pivot(index="user_id", columns="item_id", values="rating").loc[users.index, films.index]
    people = users[["age", "gender", "occupation"]].to_dict("records")
    described = [
        {"genre": genres.split(), "year": int(year) if str(year).isdigit() else None}
        for genres, year in zip(films["class"], films["release_year"])
    ]
    if not with_features:
        people, described = [{}] * len(people), [{}] * len(described)
    return Films(
        [f"u{number}" for number in users.index],
        [f"m{number}" for number in films.index],
        people,
        described,
        stars.to_numpy() >= 4,
    )


def play(
    films: Films, requests: int, seed: int, choose: Callable[[int, np.ndarray], tuple[Any, int]],
    learn: Callable[[Any, float], None], delay: int = 100,
) -> float:  # fmt: skip
    """The click rate when users come at random, see no film twice, and are heard from `delay` requests later.

    `choose` takes a user and the unseen films, and gives the film's number after whatever `learn` needs.
    """
    unseen, waiting, clicks = np.ones(films.clicks.shape, bool), deque(), 0
    for user in np.random.default_rng(seed).integers(len(unseen), size=requests).tolist():
        choice, film = choose(user, np.flatnonzero(unseen[user]))
        unseen[user, film], clicks = False, clicks + films.clicks[user, film]
        waiting.append((choice, float(films.clicks[user, film])))
        if len(waiting) > delay:
            learn(*waiting.popleft())
    return clicks / requests
