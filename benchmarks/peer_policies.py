"""Other libraries as policies, each through its public interface, with what can be prepared once prepared once."""

from typing import Any

import numpy as np


class _OnPairFeatures:
    """Each needs kron(X, Z) as its features, and would convert them every round if they were not of its `dtype`."""

    dtype: type[np.floating] = np.float64
    features: np.ndarray | None = None

    def select(self, arms: Any) -> Any:
        if self.features is None:
            self.features = np.kron(*(side.astype(self.dtype) for side in arms.offer.features))
        self.cell = int(self.scores(self.features).argmax())
        return arms.offer.pair(self.cell)

    def update(self, pair: Any, reward: float) -> None:
        self.model.partial_fit(self.features[self.cell : self.cell + 1], np.array([reward], self.dtype))


class ContextualBandits(_OnPairFeatures):
    dtype = np.float32
    # An untried pair's bonus is alpha / sqrt(ridge), so the two are varied together.
    grid = tuple(
        {"alpha": round(bonus * ridge**0.5, 3), "ridge": ridge}
        for bonus in (0.25, 0.35, 0.45, 0.6, 0.8)
        for ridge in (0.001, 0.01, 0.1, 1.0)
    )

    def __init__(self, seed: int, alpha: float = 0.45, ridge: float = 1.0) -> None:
        from contextualbandits.linreg import LinearRegression

        self.model = LinearRegression(lambda_=ridge, fit_intercept=False)
        self.alpha, self.rng = alpha, np.random.default_rng(seed)

    def scores(self, features: np.ndarray) -> np.ndarray:
        if not self.model.is_fitted_:
            return self.rng.random(len(features))
        return self.model.predict_ucb(features, alpha=self.alpha)


class BayesianBandits(_OnPairFeatures):
    grid = tuple({"alpha": alpha, "beta": beta} for alpha in (16.0, 64.0, 256.0) for beta in (1e3, 1e4, 1e5))

    def __init__(self, seed: int, alpha: float = 64.0, beta: float = 1e4) -> None:
        import sklearn
        from bayesianbandits import NormalRegressor

        sklearn.set_config(assume_finite=True)  # or every round would search all the features for a NaN
        self.model = NormalRegressor(alpha, beta, random_state=seed)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.model.sample(features)


def _namespace(name: str, vector: np.ndarray) -> str:
    return f"|{name} " + " ".join(f"{index}:{value:.5f}" for index, value in enumerate(vector))


class VowpalWabbit:
    """--cb_explore_adf. With one left item it is the shared context; otherwise every pair is an action."""

    grid = tuple(
        {"options": f"-q LR --squarecb --gamma_scale {gamma} -l {rate}"}
        for gamma in (100, 300, 1000, 3000)
        for rate in (0.5, 1.5, 5, 15)
    )

    def __init__(self, seed: int, options: str) -> None:
        import vowpalwabbit

        self.model = vowpalwabbit.Workspace(f"--cb_explore_adf {options} --quiet --random_seed {seed}")
        self.rng, self.actions, self.shared = np.random.default_rng(seed), [], []

    def select(self, arms: Any) -> Any:
        lefts = [_namespace("L", x) for x in arms.left.features] if arms.shape[0] == 1 or not self.actions else []
        if not self.actions:
            rights = [_namespace("R", z) for z in arms.right.features]
            self.lines = rights if len(lefts) == 1 else [f"{left} {right}" for left in lefts for right in rights]
            self.actions = [self.model.example(line) for line in self.lines]
        self.shared = [self.model.example(f"shared {lefts[0]}")] if arms.shape[0] == 1 else []
        chances = np.cumsum(self.model.predict(self.shared + self.actions))
        self.cell = int(np.searchsorted(chances, self.rng.random() * chances[-1]))
        self.chance = (chances[self.cell] - (chances[self.cell - 1] if self.cell else 0)) / chances[-1]
        return arms.offer.pair(self.cell)

    def update(self, pair: Any, reward: float) -> None:
        labelled = self.model.example(f"0:{-reward}:{self.chance} {self.lines[self.cell]}")
        self.model.learn([*self.shared, *self.actions[: self.cell], labelled, *self.actions[self.cell + 1 :]])


def _lines(items: Any, ids: str, features: str) -> list[str]:
    """Each item with its id in one namespace and its features in another. Numbers are standardised."""
    if items.named_features:
        names, table = [name.replace(" ", "_") for name in items.named_features.names], items.named_features.dense()
        varies = ~np.isin(table, (0, 1)).all(axis=0)
        amounts = np.where(table[:, varies] == 0, np.nan, table[:, varies])
        table[:, varies] = np.nan_to_num((amounts - np.nanmean(amounts, axis=0)) / np.nanstd(amounts, axis=0))
    else:
        names, table = list(map(str, range(items.dimension))), items.features
    return [
        f"|{ids} id{item} |{features} " + " ".join(f"{name}:{value:.4f}" for name, value in zip(names, row) if value)
        for item, row in zip(items.ids, table)
    ]


class WabbitOnIds:
    """--cb_explore_adf, with the users' ids and features in U and L, and the items' in I and R.

    Examples are parsed once, and it learns from the chosen action alone, which is all that its default update reads.
    """

    def __init__(self, seed: int, options: str, users: Any, items: Any) -> None:
        import vowpalwabbit

        self.model = vowpalwabbit.Workspace(f"--cb_explore_adf {options} -b 22 --quiet --random_seed {seed}")
        self.rng, self.lines = np.random.default_rng(seed), _lines(items, "I", "R")
        self.users = {
            user: self.model.example(f"shared {line}") for user, line in zip(users.ids, _lines(users, "U", "L"))
        }
        self.actions = [self.model.example(line) for line in self.lines]

    def select(self, arms: Any) -> Any:
        row, columns = int(arms.offer.rows[0]), arms.offer.columns
        actions = [self.actions[column] for column in columns.tolist()] if arms.offer.restricted else self.actions
        chances = np.array(self.model.predict([self.users[arms.left.ids[row]], *actions]))
        place = int(np.searchsorted(np.cumsum(chances), self.rng.random() * chances.sum()))
        return arms.pair(row, int(columns[place])).with_fields(propensity=chances[place])

    def update(self, pair: Any, reward: float) -> None:
        labelled = self.model.example(f"0:{-reward}:{pair.propensity} {self.lines[pair.right]}")
        self.model.learn([self.users[pair.left_id], labelled])
