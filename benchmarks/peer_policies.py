"""Other libraries as policies, each through its public interface, with what can be prepared once prepared once."""

from typing import Any

import numpy as np


class _OnPairFeatures:
    """Each needs kron(X, Z) as its features."""

    features: np.ndarray | None = None

    def select(self, arms: Any) -> Any:
        if self.features is None:
            self.features = np.kron(arms.left.features, arms.right.features)
        self.cell = int(np.argmax(self.scores(self.features)))
        return arms.pair(*divmod(self.cell, arms.shape[1]))

    def update(self, pair: Any, reward: float) -> None:
        self.model.partial_fit(self.features[self.cell : self.cell + 1], np.array([reward]))


class ContextualBandits(_OnPairFeatures):
    grid = ({"alpha": 0.1}, {"alpha": 0.3}, {"alpha": 0.6}, {"alpha": 1.0})

    def __init__(self, seed: int, alpha: float = 0.3) -> None:
        from contextualbandits.linreg import LinearRegression

        self.model, self.alpha, self.rng = LinearRegression(fit_intercept=False), alpha, np.random.default_rng(seed)

    def scores(self, features: np.ndarray) -> np.ndarray:
        if not self.model.is_fitted_:
            return self.rng.random(len(features))
        return self.model.predict_ucb(features, alpha=self.alpha)


class BayesianBandits(_OnPairFeatures):
    grid = tuple({"alpha": alpha, "beta": beta} for alpha in (16.0, 64.0) for beta in (100.0, 1e4))

    def __init__(self, seed: int, alpha: float = 64.0, beta: float = 1e4) -> None:
        from bayesianbandits import NormalRegressor

        self.model = NormalRegressor(alpha, beta, random_state=seed)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.model.sample(features)


def _namespace(name: str, vector: np.ndarray) -> str:
    return f"|{name} " + " ".join(f"{index}:{value:.5f}" for index, value in enumerate(vector))


class VowpalWabbit:
    """--cb_explore_adf. With one left item it is the shared context; otherwise every pair is an action."""

    grid = tuple(
        {"options": f"-q LR --squarecb --gamma_scale {gamma} -l {rate}"} for gamma in (100, 1000) for rate in (0.5, 5)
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
        return arms.pair(*divmod(self.cell, arms.shape[1]))

    def update(self, pair: Any, reward: float) -> None:
        labelled = self.model.example(f"0:{-reward}:{self.chance} {self.lines[self.cell]}")
        self.model.learn([*self.shared, *self.actions[: self.cell], labelled, *self.actions[self.cell + 1 :]])
