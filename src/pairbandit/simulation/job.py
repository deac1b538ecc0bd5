"""One run of a sweep. Its result depends on the job alone, wherever it is done."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array
from pairbandit.simulation.runner import run
from pairbandit.simulation.spec import Setting, Spec, build_policy, build_problem

REPORT, TUNE = "report", "tune"
#: The places of a run's problem and policy in the spec, its phase, and its repeat.
RunKey = tuple[int, int, str, int]


@dataclass(frozen=True)
class Outcome:
    curve: Array | None = None
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Job:
    key: RunKey
    problem: Setting
    policy: Setting
    seed: int
    checkpoints: int
    instance: int

    @classmethod
    def of(cls, spec: Spec, key: RunKey) -> "Job":
        problem, policy, phase, repeat = key
        instance = repeat + spec.repeats * (phase == TUNE)
        return cls(key, spec.problems[problem], spec.policies[policy], spec.seed, spec.checkpoints, instance)


def checkpoint_rounds(horizon: int, most: int) -> Array:
    count = min(horizon, most)
    return np.arange(1, count + 1) * horizon // count


def perform(job: Job) -> Outcome:
    # The policy is not part of the seed, so all policies meet the same instances and noise.
    problem_seed, noise_seed, policy_seed = np.random.SeedSequence([job.seed, job.instance]).generate_state(3).tolist()
    horizon = job.problem.arguments["horizon"]
    try:
        problem = build_problem(job.problem, problem_seed, job.instance)
        played = run(build_policy(job.policy, problem, horizon, policy_seed), problem, horizon, seed=noise_seed)
        if not np.isfinite(played.final_regret):
            raise ArithmeticError("the regret is not finite")
    except (Exception, SystemExit) as error:  # one failing run must not stop the others
        return Outcome(error=f"{type(error).__name__}: {error}")
    return Outcome(played.regret[checkpoint_rounds(horizon, job.checkpoints) - 1], played.seconds)
