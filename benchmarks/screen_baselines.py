"""What an experimenter could use instead: a random forest and a plain Gaussian process."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestRegressor


def standardised(features: np.ndarray) -> np.ndarray:
    varied = features[:, np.ptp(features, axis=0) > 0]
    return (varied - varied.mean(axis=0)) / varied.std(axis=0) if varied.size else np.eye(len(features))


class TopScores:
    """Keeps its results, and plays the highest scores of `score(arms)`."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.results: list[tuple[int, int, float]] = []

    def update(self, pair, reward: float) -> None:
        self.results.append((pair.left, pair.right, reward))

    def select(self, arms):
        return self.select_batch(arms, 1)[0]

    def select_batch(self, arms, count: int) -> list:
        rows, columns, rewards = map(np.array, zip(*self.results))
        sides = [standardised(items.features) for items in (arms.left, arms.right)]
        scores = np.where(arms.offer.allowed, self.score(sides, rows, columns, rewards).reshape(arms.shape), -np.inf)
        best = np.lexsort((self.rng.random(scores.size), -scores.ravel()))[:count]
        return [arms.pair(*divmod(cell, arms.shape[1])) for cell in best]


class Forest(TopScores):
    """40 trees on 30 principal components a side; mean + 0.5 sd over the trees."""

    def score(self, sides, rows, columns, rewards) -> np.ndarray:
        left, right = ((u * s)[:, :30] for u, s, _ in (np.linalg.svd(side, full_matrices=False) for side in sides))
        forest = RandomForestRegressor(40, random_state=int(self.rng.integers(2**31)))
        forest.fit(np.hstack([left[rows], right[columns]]), rewards)
        pairs = np.hstack([np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))]).astype(np.float32)
        votes = np.array([tree.predict(pairs) for tree in forest.estimators_])
        return votes.mean(axis=0) + 0.5 * votes.std(axis=0)


class PlainGP(TopScores):
    """One RBF length scale a side, fitted with the signal and the noise by marginal likelihood; mean + 1 sd."""

    def score(self, sides, rows, columns, rewards) -> np.ndarray:
        left, right = (cdist(side, side, "sqeuclidean") / (2 * side.shape[1]) for side in sides)
        y = (rewards - rewards.mean()) / (rewards.std() or 1.0)
        near_left, near_right = left[np.ix_(rows, rows)], right[np.ix_(columns, columns)]

        def solved(logs):
            a, b, signal, noise = np.exp(logs)
            smooth = signal * np.exp(-a * near_left - b * near_right)
            return smooth, cho_factor(smooth + noise * np.eye(len(y)))

        def loss(logs):
            smooth, factor = solved(logs)
            inverse, (a, b, _, noise) = cho_solve(factor, np.eye(len(y))), np.exp(logs)
            slope = (inverse - np.outer(inverse @ y, inverse @ y)) / 2
            parts = [-a * near_left * smooth, -b * near_right * smooth, smooth, noise * np.eye(len(y))]
            return y @ inverse @ y / 2 + np.log(factor[0].diagonal()).sum(), [np.vdot(slope, part) for part in parts]

        bounds = [(-4, 3), (-4, 3), (-2, 2), (-5, 0)]
        logs = minimize(loss, np.log([0.5, 0.5, 1.0, 0.1]), jac=True, bounds=bounds, tol=1e-5).x
        a, b, signal, _ = np.exp(logs)
        cross = (signal * np.exp(-a * left[:, None, rows]) * np.exp(-b * right[None, :, columns])).reshape(-1, len(y))
        inverse = cho_solve(solved(logs)[1], np.eye(len(y)))
        return cross @ (inverse @ y) + np.sqrt(np.maximum(signal - np.sum(cross @ inverse * cross, axis=1), 0.0))
