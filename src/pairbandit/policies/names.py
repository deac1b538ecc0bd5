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

#: The arguments that the paper's policies get on measured data, where the theory's constants would explore for ever.
SCREEN_DEFAULTS = {"noise": 0.05, "rank": 2, "exploration": 0.05}


@dataclass(frozen=True)
class NamedPolicy:
    """A recipe for a policy: a built-in name or a `module:Class`, and the arguments that were written after it."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "NamedPolicy":
        """Read `name` or `name:key=value,key=value`. The name may itself hold a colon, as in `module:Class`."""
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
        """Make the policy. `offered` holds defaults, each used only if the policy takes it and `arguments` lacks it."""
        factory = self.factory()
        if self.name in NAMES:
            offered.setdefault("reward", "real")  # a caller whose rewards are clicks passes reward="binary"
        given = {**(NAMES[self.name][1] if self.name in NAMES else {}), **self.arguments}
        policy = factory(**keywords_for(self.name, factory, given, offered))
        if not isinstance(policy, Policy):
            raise InvalidInputError(f"{self.name} is not a policy: it needs the methods select and update")
        return policy

    def build_for_measurements(self, horizon: int, seed: int, **offered: Any) -> Any:
        """Make the policy for features and rewards in any units. One that needs the unit scale is put in `Rescaled`."""
        if self.name not in NAMES or NAMES[self.name][0]._raw_units:
            return self.build(horizon=horizon, seed=seed, **offered)
        return Rescaled(self.build(horizon=horizon, seed=seed, **SCREEN_DEFAULTS, **offered))


def _value(text: str) -> Any:
    """Read an argument as JSON or as a number, or else keep it as text. None, True and False may be in any case."""
    try:
        return json.loads({"none": "null", "true": "true", "false": "false"}.get(text.lower(), text))
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return text
