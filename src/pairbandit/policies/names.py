"""Policies by their command-line names, as in `ro-ucb:rank=2,exploration=0.3`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pairbandit._naming import imported, keywords_for
from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.policies.protocol import Policy
from pairbandit.policies.registry import NAMES
from pairbandit.policies.rescaled import Rescaled

#: What the paper's policies are given on measured data, where the theory's constants explore for ever.
SCREEN_DEFAULTS = {"noise": 0.05, "rank": 2, "exploration": 0.05}


@dataclass(frozen=True)
class NamedPolicy:
    """A built-in name or a `module:Class`, with arguments."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "NamedPolicy":
        if not isinstance(text, str):
            raise WrongTypeError(f"a policy is named by text, such as 'ro-ucb:rank=2', not {text!r}")
        name, listed = text.split("=")[0].rpartition(":")[0], ""
        if "=" in text and name:
            listed = text[len(name) + 1 :]
        else:
            name = text
        arguments = {}
        for entry in filter(None, listed.split(",")):
            key, equals, value = entry.partition("=")
            if not equals:
                raise InvalidInputError(f"in the policy {text!r}, {entry!r} is not of the form key=value")
            arguments[key.strip().replace("-", "_")] = _value(value.strip())
        if name.split(":")[0] in NAMES and ":" in name:
            raise InvalidInputError(f"in the policy {text!r}, arguments take the form key=value")
        return cls(name.strip() if ":" in name else name.strip().lower(), arguments)

    def factory(self) -> Callable[..., Any]:
        if self.name in NAMES:
            return NAMES[self.name][0]
        if ":" in self.name:
            return imported(self.name)
        raise InvalidInputError(
            f"there is no policy {self.name!r}{nearest_hint(self.name, NAMES)}; "
            f"choose from {', '.join(NAMES)}, or give module:Class"
        )

    def build(self, **offered: Any) -> Any:
        """A new policy. It gets those of the `offered` arguments that it takes and that were not given."""
        factory = self.factory()
        if self.name in NAMES:
            offered.setdefault("reward", "real")  # whoever has clicks says so
        given = {**(NAMES[self.name][1] if self.name in NAMES else {}), **self.arguments}
        policy = factory(**keywords_for(self.name, factory, given, offered))
        if not isinstance(policy, Policy):
            raise InvalidInputError(f"{self.name} is not a policy: it needs the methods select and update")
        return policy

    def build_for_measurements(self, horizon: int, seed: int, **offered: Any) -> Any:
        """A new policy for features and rewards in any units: the paper's policies come wrapped."""
        if self.name not in NAMES or NAMES[self.name][0]._raw_units:
            return self.build(horizon=horizon, seed=seed, **offered)
        return Rescaled(self.build(horizon=horizon, seed=seed, **SCREEN_DEFAULTS, **offered))


def _value(text: str) -> Any:
    try:
        return json.loads({"none": "null", "true": "true", "false": "false"}.get(text.lower(), text))
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return text
