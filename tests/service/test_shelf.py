"""A catalogue that is changed in small steps chooses as one that is laid out whole."""

import numpy as np
import pytest
from stores import Store

import pairbandit as pb
from pairbandit.arms.pair_arms import offered
from pairbandit.events.catalogue import Restrictions


@pytest.mark.parametrize(
    "restrictions", [Restrictions(), Restrictions(None, ["m3", "gone"]), Restrictions(["m1", "m7"])]
)
def test_joined_lists_score_as_one(restrictions, tmp_path):
    rng, user = np.random.default_rng(0), pb.Items([{}], ["u"])
    films, policy = {f"m{n}": {"year": 1900 + n} for n in range(400)}, pb.Recommender("real")
    policy.update_many(
        pb.PairArms(user, pb.Items(list(films.values()), films)), [0] * 400, range(400), rng.poisson(1, 400)
    )
    values, lengths = {}, set()
    with Store(tmp_path / "s.db") as store:
        store.stock(films)
        for step in range(80):
            name = f"m{rng.integers(8, 420) if step else 7}"
            films[name], values[name] = None if step % 5 == 4 else {"year": 2000 + step}, step or None
            store.stock({name: films[name]}, values)
            store.rank(f"e{step}")
            lengths.add(len(store.ranker.shelf.items.parts[0]))
    shelf = store.ranker.shelf
    columns, names = (
        shelf.columns(restrictions),
        [name for name in restrictions.only or films if films[name] and name not in restrictions.exclude],
    )
    joined = policy._model.worth(offered(user, shelf.items, None, columns)).means[0]
    whole = pb.Items([films[name] for name in names], names, values=[*map(values.get, names)])
    plain = policy._model.worth(pb.PairArms(user, whole)).means[0]
    ids = [shelf.items.id_at(column) for column in columns]
    assert dict(zip(ids, joined)) == pytest.approx(dict(zip(names, plain)), abs=1e-4)
    assert len(lengths) <= 2 and 1 < len(shelf.items.parts) <= 3  # the long list was hardly ever laid out again
