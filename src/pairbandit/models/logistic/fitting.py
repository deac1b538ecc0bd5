"""Minimises the logistic loss within a ball, by Newton's method.

With mu the logistic function, and an arm a that won w of its n plays, the loss is

    L(theta) = sum over arms of  n log(1 + exp(a . theta)) - w a . theta.
"""

import math
from typing import NamedTuple

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array

_MOST_STEPS = 100
#: The Hessian gets this added to its diagonal. Newton's method stops once a step would gain less than `_SETTLED`.
_JITTER, _SETTLED = 1e-9, 1e-11


class Plays(NamedTuple):
    """The results so far: a row for each distinct arm, how often it was played, and how often it won."""

    arms: Array
    counts: Array
    wins: Array


@compiled
def loss_of(plays: Plays, theta: Array) -> tuple[float, Array, Array]:
    """Return L at theta, with its gradient and its Hessian."""
    size = len(theta)
    loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
    for row in range(len(plays.counts)):
        logit = 0.0
        for i in range(size):
            logit += plays.arms[row, i] * theta[i]
        odds, count = math.exp(-abs(logit)), plays.counts[row]
        chance = (1.0 if logit > 0 else odds) / (1 + odds)
        loss += count * (max(logit, 0.0) + math.log(1 + odds)) - plays.wins[row] * logit
        slope, curvature = count * chance - plays.wins[row], count * chance * (1 - chance)
        for i in range(size):
            gradient[i] += slope * plays.arms[row, i]
            factor = curvature * plays.arms[row, i]
            for j in range(size):
                hessian[i, j] += factor * plays.arms[row, j]
    return loss, gradient, hessian


@compiled
def minimised(plays: Plays, tilt: Array, radius: float, theta: Array) -> tuple[Array, float]:
    """Return the theta in the ball that minimises L(theta) - tilt . theta, and its L. The search starts at `theta`."""
    loss, gradient, hessian = loss_of(plays, theta)
    for _ in range(_MOST_STEPS):
        step = _newton_point(hessian, gradient - tilt, theta, radius) - theta
        if np.dot(tilt - gradient, step) < _SETTLED * (1 + loss):
            return theta + step, loss + np.dot(gradient, step)
        for _ in range(_MOST_STEPS):  # halve the step until the objective falls
            new_loss, gradient, hessian = loss_of(plays, theta + step)
            if new_loss - np.dot(tilt, step) <= loss:
                break
            step *= 0.5
        theta, loss = theta + step, new_loss
    return theta, loss


@compiled
def _newton_point(hessian: Array, gradient: Array, theta: Array, radius: float) -> Array:
    """Return (G + m I)^-1 (G theta - g), with the least m >= 0 that puts it in the ball."""
    curvatures, axes = np.linalg.eigh(hessian)
    curvatures = np.maximum(curvatures, 0.0) + _JITTER
    goal, multiplier = curvatures * np.dot(theta, axes) - np.dot(gradient, axes), 0.0
    for _ in range(_MOST_STEPS):  # Newton's method on 1 / length, which is nearly linear in m
        point = goal / (curvatures + multiplier)
        length = math.sqrt(np.dot(point, point))
        if length <= radius * (1 + 1e-13):
            break
        multiplier += (length / radius - 1) * length**2 / np.dot(point, point / (curvatures + multiplier))
    return np.dot(axes, point)
