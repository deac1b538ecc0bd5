"""One run of a sweep. Its result depends on the job alone, whichever process or machine runs it."""

from dataclasses import dataclass, field

import numpy as np

from pairbandit._types import Array
from pairbandit.simulation.metrics import measured
from pairbandit.simulation.runner import run
from pairbandit.simulation.spec import Setting, Spec, build_policy, build_problem

#: A problem and a policy, as their positions in `Spec.problems` and `Spec.policies`. This is not a cell of pairs.
Cell = tuple[int, int]


@dataclass(frozen=True)
class Outcome:
    """The result of a job: its cumulative regret at each checkpoint, its time and its metrics, or else its error."""

    curve: Array | None = None
    seconds: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Job:
    cell: Cell
    instance: int
    problem: Setting
    policy: Setting
    seed: int
    checkpoints: int
    metrics: list[str]

    @classmethod
    def of(cls, spec: Spec, cell: Cell, instance: int) -> "Job":
        problem, policy = spec.problems[cell[0]], spec.policies[cell[1]]
        return cls(cell, instance, problem, policy, spec.seed, spec.checkpoints, spec.metrics)


def checkpoint_rounds(horizon: int, most: int) -> Array:
    """Return the evenly spaced rounds at which a regret curve is kept. There are at most `most`, up to the horizon."""
    count = min(horizon, most)
    return np.arange(1, count + 1) * horizon // count


def perform(job: Job) -> Outcome:
    # The policy is not part of the seed, so all policies meet the same instances and noise.
    problem_seed, noise_seed, policy_seed = np.random.SeedSequence([job.seed, job.instance]).generate_state(3).tolist()
    horizon = job.problem.arguments["horizon"]
    try:
        problem = build_problem(job.problem, problem_seed, job.instance)
        policy = build_policy(job.policy, problem, horizon, policy_seed)
        played = run(policy, problem, horizon, seed=noise_seed)
        if not np.isfinite(played.final_regret):
            raise ArithmeticError("the regret is not finite")
        metrics = measured(policy, problem, played, job.metrics)
    except (Exception, SystemExit) as error:  # one failing run must not stop the others
        return Outcome(error=f"{type(error).__name__}: {error}")
    rounds = checkpoint_rounds(horizon, job.checkpoints)
    sampled = np.minimum(rounds, played.samples)
    # A policy that stops is taken to play its answer from then on.
    curve = played.regret[sampled - 1] + (rounds - sampled) * np.nan_to_num(metrics["simple_regret"])
    return Outcome(curve, played.seconds, metrics)
