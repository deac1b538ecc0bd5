"""Linear constraints among numeric factors. Their text is parsed, and never run as code."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, WrongTypeError
from pairbandit.searchspace.factors import Factor

_LONGEST = 1000
_RELATIONS = {ast.LtE: "<=", ast.Lt: "<", ast.GtE: ">=", ast.Gt: ">"}
_SPELLINGS = {"\u2264": "<=", "\u2265": ">=", "=<": "<=", "=>": ">=", "\u2212": "-", "\u00d7": "*", "\u00b7": "*"}
#: Sums that differ by less than this share of their size are equal but for rounding.
_ROUNDING = 1e-9
#: Stands for a factor while a constraint is parsed, as its name may hold any character.
_PLACEHOLDER = re.compile(r"_(\d+)_")
#: A linear expression, as a weight by factor, with its constant under the key None.
_Linear = dict[int | None, float]


class Constraint(NamedTuple):
    """Requires that the sum of weights[i] times the amount of the factor places[i] stands in `relation` to `bound`.

    The relation is <=, <, >= or >, or = for the total of the mixture that is named in `mixture`.
    """

    places: tuple[int, ...]
    weights: tuple[float, ...]
    relation: str
    bound: float
    mixture: str = ""

    def totals(self, factors: Sequence[Factor], levels: Array, first: int = 0) -> Array:
        """Return the sum for each row of `levels`, whose columns are the factors from the place `first` on.

        Factors outside those columns add nothing.
        """
        total = np.zeros(len(levels))
        for place, weight in zip(self.places, self.weights):
            if 0 <= place - first < levels.shape[1]:
                total += weight * factors[place].amounts[levels[:, place - first]]
        return total

    def interval(self, factors: Sequence[Factor]) -> tuple[float, float]:
        """Return the lowest and the highest sum that keep it, allowing for rounding."""
        sizes = (abs(w) * np.abs(factors[p].amounts[factors[p].offered]).max() for p, w in zip(*self[:2]))
        slack = _ROUNDING * float(sum(sizes)) * (1 if "=" in self.relation else -1)
        return (
            -np.inf if "<" in self.relation else self.bound - slack,
            np.inf if ">" in self.relation else self.bound + slack,
        )

    def holds(self, factors: Sequence[Factor], totals: Array) -> Array:
        least, most = self.interval(factors)
        return (totals >= least) & (totals <= most)

    def text(self, factors: Sequence[Factor]) -> str:
        terms = (
            f"{'-' if weight < 0 else '+'} {f'{abs(weight):.12g} * ' * (abs(weight) != 1)}{factors[place].name}"
            for place, weight in zip(self.places, self.weights)
        )
        return f"{' '.join(terms).removeprefix('+ ')} {self.relation} {self.bound:.12g}"


def parsed_constraints(text: object, factors: Sequence[Factor]) -> list[Constraint]:
    """Parse an inequality such as `temperature + 4 * loading <= 140`. One with two relations gives two constraints."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise WrongTypeError(
            f"a constraint is text such as 'a + 2 * b <= 10', of up to {_LONGEST:,} characters", argument="constraints"
        )
    try:
        tree = ast.parse(_with_placeholders(text, factors), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if not isinstance(tree, ast.Compare) or any(type(op) not in _RELATIONS for op in tree.ops):
        raise _refusal(text, "is no inequality such as a + 2 * b <= 10; for amounts with a fixed sum, use a mixture")
    constraints = []
    for op, (left, right) in zip(tree.ops, pairwise([tree.left, *tree.comparators])):
        sides, relation = [_linear(side, text, factors) for side in (left, right)], _RELATIONS[type(op)]
        if sides[0].keys() == {None}:  # write 10 <= a as a >= 10
            sides, relation = sides[::-1], relation.translate(str.maketrans("<>", "><"))
        difference = _added(sides[0], sides[1], -1)
        weights = {place: weight for place, weight in difference.items() if place is not None and weight}
        if not weights or not np.isfinite(list(difference.values())).all():
            raise _refusal(text, "must limit at least one factor, by finite numbers")
        constraints.append(Constraint(tuple(weights), tuple(weights.values()), relation, 0.0 - difference.get(None, 0)))
    return constraints


def _with_placeholders(text: str, factors: Sequence[Factor]) -> str:
    """Put a placeholder for each factor's name, which may be written without its unit. 4 a becomes 4 * a."""
    places = {re.sub(r"\s*[(\[].*[)\]]$", "", own.name).casefold(): place for place, own in enumerate(factors)}
    places |= {factor.name.casefold(): place for place, factor in enumerate(factors)}
    names = "|".join(map(re.escape, sorted(filter(None, places), key=len, reverse=True)))
    text = re.sub(rf"[`'\"]?(?<![^\W\d])({names})(?!\w)[`'\"]?", lambda at: f" _{places[at[1]]}_ ", text.casefold())
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    return re.sub(r"(?<=\d)\s+(?=_\d+_)", " * ", text.replace("^", "**")).strip()


def _linear(node: ast.expr, text: str, factors: Sequence[Factor]) -> _Linear:
    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < 1e300:
            return {None: float(value)}
        case ast.Name(id=name):
            if not (found := _PLACEHOLDER.fullmatch(name)) or int(found[1]) >= len(factors):
                hint = nearest_hint(name, [factor.name for factor in factors])
                raise _refusal(text, f"names {name!r}, which is no factor{hint}")
            if not (factor := factors[int(found[1])]).has_amounts:
                raise _refusal(text, f"names {factor.name}, whose levels are not numbers; forbid its levels instead")
            return {int(found[1]): 1.0}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op):
            return _added({}, _linear(node.operand, text, factors), -1 if isinstance(op, ast.USub) else 1)
        case ast.BinOp(op=op):
            left, right = _linear(node.left, text, factors), _linear(node.right, text, factors)
            if isinstance(op, ast.Add | ast.Sub):
                return _added(left, right, -1 if isinstance(op, ast.Sub) else 1)
            if isinstance(op, ast.Mult) and left.keys() == {None}:
                return _added({}, right, left[None])
            if isinstance(op, ast.Mult) and right.keys() == {None}:
                return _added({}, left, right[None])
            if isinstance(op, ast.Div) and right.keys() == {None} and right[None]:
                return _added({}, left, 1 / right[None])
    raise _refusal(text, "is not linear; factors may only be added, subtracted and multiplied by numbers")


def _added(first: _Linear, second: _Linear, times: float) -> _Linear:
    total = defaultdict(float, first)
    for key, weight in second.items():
        total[key] += times * weight
    return dict(total)


def _refusal(text: str, cause: str) -> InvalidInputError:
    return InvalidInputError(f"the constraint {text!r} {cause}", argument="constraints")
