"""The pseudocode, transcribed slowly: explicit pair features, the whole history, and a fresh solve each time.

Each class has `best()`, the cells that it ranks best, and `learn(cell, reward)`.
"""

import math

import numpy as np


def features_of(arms):
    return np.kron(arms.left.features, arms.right.features)


def best_of(scores, among=None):
    among = np.arange(len(scores)) if among is None else among
    return set(among[scores[among] >= scores[among].max() - 1e-7 * abs(scores[among].max())].tolist())


def ridge(features, history, penalty):
    """Each arm's mean and width, and V."""
    rows = features[[cell for cell, _ in history]]
    gram = penalty + rows.T @ rows
    means = features @ np.linalg.solve(gram, rows.T @ np.array([reward for _, reward in history]))
    return means, np.sqrt(np.sum(features @ np.linalg.inv(gram) * features, axis=1)), gram


class Plain:
    def __init__(self, arms, noise, horizon, delta, exploration):
        self.left, self.right, self.features = arms.left.features, arms.right.features, features_of(arms)
        self.d1, self.d2 = self.left.shape[1], self.right.shape[1]
        self.noise, self.horizon, self.delta, self.exploration = noise, horizon, delta, exploration
        self.identity, self.history = np.eye(self.d1 * self.d2), []

    def learn(self, cell, reward):
        self.history.append((cell, reward))

    def low_oful(self, u, v, rank, tail_penalty, tail_bound):
        """On rotated features, with a diagonal penalty and a norm bound of 1."""
        penalties = np.ones((self.d1, self.d2))
        penalties[rank:, rank:] = tail_penalty
        means, widths, gram = ridge(np.kron(self.left @ u, self.right @ v), self.history, np.diag(penalties.ravel()))
        log_ratio = np.linalg.slogdet(gram)[1] - np.log(penalties).sum()
        radius = self.noise * math.sqrt(max(log_ratio, 0) + 2 * math.log(1 / self.delta)) + 1
        return best_of(means + self.exploration * (radius + math.sqrt(tail_penalty) * tail_bound) * widths)

    def refined(self, theta, rounds, tail_bound):
        """LowOFUL in the leading singular vectors of an estimate."""
        u, _, vt = np.linalg.svd(theta)
        return self.low_oful(u, vt.T, 1, max(1, rounds / (max(theta.shape) * math.log(1 + rounds))), tail_bound)

    def beta(self, events):
        return self.exploration * (2 * self.noise * math.sqrt(14 * math.log(2 * events / self.delta)) + 1)

    def base_lin_ucb(self, history):
        return ridge(self.features, history, self.identity / max(self.d1, self.d2))[:2]


class OFUL(Plain):
    def best(self):
        return self.low_oful(np.eye(self.d1), np.eye(self.d2), 0, 1, 0)


class LowOFUL(Plain):
    def best(self):
        tail_penalty = self.horizon / ((self.d1 + self.d2 - 1) * math.log(1 + self.horizon))
        return self.low_oful(np.eye(self.d1), np.eye(self.d2), 1, tail_penalty, 1)


class RankOracleUCB(Plain):
    def best(self, estimate):
        log_term = math.log(18 * self.horizon**3 / self.delta)
        beta = math.sqrt(16 * self.noise**2 * (self.d1 + self.d2 + 1) * log_term + 4)
        widths = ridge(self.features, self.history, self.identity)[1]
        return best_of(self.features @ estimate.ravel() + self.exploration * beta * widths)


class ESTR(Plain):
    """The second stage, after whole passes of the grid, when completion is the SVD of the grid's means."""

    def best(self, explored):
        places = np.array([divmod(cell, len(self.right)) for cell, _ in self.history[:explored]])
        (rows, i), (columns, j) = (np.unique(side, return_inverse=True) for side in places.T)
        means = np.zeros((self.d1, self.d2))
        np.add.at(means, (i, j), [reward * means.size / explored for _, reward in self.history[:explored]])
        u, singular, vt = np.linalg.svd(means)
        completed = singular[0] * np.outer(u[:, 0], vt[0])
        theta = np.linalg.inv(self.left[rows]) @ completed @ np.linalg.inv(self.right[columns]).T
        return self.refined(theta, self.horizon - explored, self.noise**2 * max(theta.shape) ** 3 / explored)


class LowESTR(Plain):
    theta = None

    def best(self, explored):
        if self.theta is None:
            cells, rewards = map(list, zip(*self.history[:explored]))
            rows, self.theta = self.features[cells], np.zeros((self.d1, self.d2))
            for _ in range(5000):  # proximal gradient; the arms have length 1, so a step of 1 is safe
                slope = rows.T @ (rows @ self.theta.ravel() - rewards) / explored
                u, singular, vt = np.linalg.svd(self.theta - slope.reshape(self.theta.shape), full_matrices=False)
                self.theta = u * np.maximum(singular - self.noise / math.sqrt(explored), 0) @ vt
        return self.refined(self.theta, self.horizon - explored, self.noise**2 * (self.d1 + self.d2) ** 3 / explored)


class ISSE(OFUL):
    def best(self, estimate):
        phases = math.ceil(math.log(self.horizon / (self.d1 + self.d2 - 1)) / math.log(math.sqrt(2)))
        refits = [t for t in (math.ceil(phases * 2 ** (j / 2)) for j in range(phases)) if t <= len(self.history)]
        if not refits:
            return super().best()
        return self.refined(estimate, self.horizon, self.noise**2 * max(self.d1, self.d2) ** 3 / refits[-1])


class SupLinUCB(Plain):
    def best(self):
        beta = self.beta(len(self.features) * self.horizon * math.log(self.horizon))
        active, s = np.arange(len(self.features)), 1
        while True:
            means, widths = self.base_lin_ucb([(cell, reward) for cell, reward, level in self.history if level == s])
            widths = beta * widths
            if (widths[active] <= 1 / math.sqrt(self.horizon)).all():
                self.level = None
                return best_of(means + widths, active)
            if (widths[active] > 2**-s).any():
                self.level = s
                return best_of(widths, active)
            bounds = (means + widths)[active]
            active, s = active[bounds >= bounds.max() - 2 ** (1 - s)], s + 1

    def learn(self, cell, reward):
        self.history.append((cell, reward, self.level))


class PhaseElimination(Plain):
    phase, active = 1, None

    def best(self):
        self.active = np.arange(len(self.features)) if self.active is None else self.active
        if len(self.history) == 2 ** (self.phase - 1):
            means, widths = (values[self.active] for values in self.base_lin_ucb(self.history))
            widths = widths * self.beta(len(self.features) * math.log2(self.horizon))
            self.active = self.active[means + widths >= (means - widths).max()]
            self.phase, self.history = self.phase + 1, []
        return best_of(self.base_lin_ucb(self.history)[1], self.active)


def partial_traces(inverse, d1, d2):
    g = inverse.reshape(d1, d2, d1, d2)
    return sum(g[i, :, i, :] for i in range(d1)), sum(g[:, j, :, j] for j in range(d2))


def design_value(features, weights, d1, d2):
    """LowPopArt's B(Q)."""
    q = sum(weight * np.outer(arm, arm) for weight, arm in zip(weights, features))
    return max(np.linalg.eigvalsh(trace)[-1] for trace in partial_traces(np.linalg.inv(q), d1, d2))


def low_pop_art(features, weights, history, d1, d2, scale, delta):
    """The estimate before and after thresholding, by Catoni's function on each result's dilation."""
    q = sum(weight * np.outer(arm, arm) for weight, arm in zip(weights, features))
    b, n, total = design_value(features, weights, d1, d2), len(history), np.zeros((d1, d2))
    nu = math.sqrt(2 * math.log(2 * max(d1, d2) / delta) / (b * n)) / scale
    for cell, reward in history:
        m = nu * reward * np.linalg.solve(q, features[cell]).reshape(d1, d2)
        values, vectors = np.linalg.eigh(np.block([[np.zeros((d1, d1)), m], [m.T, np.zeros((d2, d2))]]))
        total += (vectors * np.sign(values) * np.log(1 + np.abs(values) + values**2 / 2) @ vectors.T)[:d1, d1:]
    u, singular, vt = np.linalg.svd(total / (n * nu), full_matrices=False)
    tau = math.sqrt(2 * b * math.log((d1 + d2) / delta) / n)
    return total / (n * nu), u * np.where(singular > tau, singular, 0) @ vt


class LPAESTR(Plain):
    def best(self, weights, explored):
        history, rounds = self.history[:explored], self.horizon - explored
        mean, _ = low_pop_art(self.features, weights, history, self.d1, self.d2, 1 + self.noise, self.delta)
        u, _, vt = np.linalg.svd(mean)
        tail_penalty = max(1, rounds / (max(self.d1, self.d2) * math.log(1 + rounds)))
        tail_term = design_value(self.features, weights, self.d1, self.d2) * self.noise**2 / explored
        return self.low_oful(u, vt.T, 1, tail_penalty, tail_term / math.sqrt(tail_penalty))


def posterior(features, history, noise, prior_variance):
    """The mean and the covariance of Theta, by Bayesian linear regression."""
    rows, rewards = features[[cell for cell, _ in history]], np.array([reward for _, reward in history])
    covariance = np.linalg.inv(np.eye(features.shape[1]) / prior_variance + rows.T @ rows / noise**2)
    return covariance @ rows.T @ rewards / noise**2, covariance


class TopTwo(Plain):
    def evidence(self, cell):
        theta, covariance = posterior(self.features, self.history, self.noise, 1.0)
        differences = {other: self.features[cell] - arm for other, arm in enumerate(self.features) if other != cell}
        return {other: (y @ theta) ** 2 / (2 * y @ covariance @ y) for other, y in differences.items()}

    def best(self, leader):
        covariance, evidence = posterior(self.features, self.history, self.noise, 1.0)[1], self.evidence(leader)
        y = self.features[leader] - self.features[min(evidence, key=evidence.get)]
        precision = np.linalg.inv(covariance)
        after = [y @ np.linalg.solve(precision + np.outer(arm, arm) / self.noise**2, y) for arm in self.features]
        return best_of(y @ covariance @ y - np.array(after))

    def is_done(self):
        best = np.argmax(self.features @ posterior(self.features, self.history, self.noise, 1.0)[0])
        return min(self.evidence(best).values()) > math.log((1 + math.log(len(self.history))) / self.delta)


def rage_survivors(features, survivors, history, phase, noise, delta):
    rows, rewards = features[[cell for cell, _ in history]], [reward for _, reward in history]
    inverse, log_term = np.linalg.pinv(rows.T @ rows), math.log(2 * len(features) ** 2 * phase**2 / delta)
    theta = inverse @ rows.T @ rewards

    def leads(y):
        return y.any() and y @ theta >= noise * math.sqrt(2 * y @ inverse @ y * log_term)

    return {cell for cell in survivors if not any(leads(features[other] - features[cell]) for other in survivors)}


def largest_difference_variance(features, weights, survivors):
    inverse = np.linalg.pinv((features.T * weights) @ features)
    differences = [features[first] - features[second] for first in survivors for second in survivors]
    return max(y @ inverse @ y for y in differences)


def closing_scores(means, variances, rounds_left, freedom, noise_variances):
    return means + np.sqrt(variances * 2 * np.log(np.maximum(1, rounds_left * variances / (freedom * noise_variances))))
