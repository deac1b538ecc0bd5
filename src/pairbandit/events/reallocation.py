"""Changing the allocation: other variants or shares, retraining, and undoing a retraining.

A change that needs only the models now serving takes effect at once. Any other is stored as the wanted allocation. The
learner teaches its models the log, and puts it in force in the same transaction as their snapshots. A later change
replaces one that is still wanted.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select, update

from pairbandit._text import nearest_hint
from pairbandit.errors import InvalidInputError
from pairbandit.events.allocation import Allocation, Allocations, Variant, allocations_in, put_in_force
from pairbandit.events.progress import Progress, stored_progress
from pairbandit.events.schema import state
from pairbandit.events.served_policies import is_same_policy, learns, new_policy, takes_only_clicks
from pairbandit.events.snapshots import add_model, stored_models
from pairbandit.events.windows import Window

#: The name of a new store's one variant.
MAIN = "main"


def first_allocation(connection: Connection, policy: str, progress: Progress) -> Allocation:
    """Return the allocation of a store that has one policy, whose model has learned the log up to `progress`."""
    model = add_model(connection, policy, (), progress) if learns(policy) else None
    return Allocation((Variant(MAIN, policy, 1.0, model),), only_clicks=_all_take_only_clicks([policy]))


def set_variants(connection: Connection, variants: Sequence[Variant]) -> Allocation:
    """Ask for these variants. One whose policy already has a model shares it, even if it had been set aside."""
    now = allocations_in(connection, lock=True)
    skips, stored = now.serving.skips, stored_models(connection)
    # The candidates are in order of preference: serving, and then the newest.
    known = [(own.policy, own.model) for own in now.serving.variants if own.model is not None]
    known += [(own.policy, own.number) for own in reversed(stored.values()) if own.skips == skips]
    modelled = []
    for variant in variants:
        same = [(own.policy, own.model) for own in now.serving.variants if own.name == variant.name]
        model = next((number for policy, number in same + known if is_same_policy(policy, variant.policy)), None)
        if model is None and learns(variant.policy):
            model = _untrained_model(connection, variant.policy, skips)
            known.append((variant.policy, model))
        modelled.append(variant._replace(model=model))
    # Undoing the last retraining must not overwrite a variant that has been given another policy since.
    previous, present = now.serving.previous, {(own.name, own.policy) for own in now.serving.variants}
    unchanged = {own.name for own in modelled if (own.name, own.policy) in present}
    undoable = tuple(own for own in previous.variants if own.name in unchanged) if previous else ()
    previous = replace(previous, variants=undoable) if previous and undoable else None
    return _ask_for(connection, now, replace(now.serving, variants=tuple(modelled), previous=previous))


def retrain(connection: Connection, policy: str | None, name: str | None, skips: Sequence[Window]) -> Allocation:
    """Ask for new models, which learn the whole log but for the `skips` and those of earlier retrainings.

    `policy` is for the variant with this `name`, or by default for the only one that learns. With `skips`, all the
    models are built again, since the bad rewards taught them all.
    """
    now = allocations_in(connection, lock=True)
    base = now.wanted or now.serving
    chosen, all_skips = _chosen_names(base, name, needs_one=policy is not None), tuple(sorted({*base.skips, *skips}))
    models: dict[str, int] = {}
    variants = []
    for variant in base.variants:
        own = policy if policy and variant.name in chosen else variant.policy
        if skips or variant.name in chosen:
            if learns(own) and own not in models:
                models[own] = _untrained_model(connection, own, all_skips)
            variant = variant._replace(policy=own, model=models.get(own))
        variants.append(variant)
    if not (models or policy):
        raise InvalidInputError("no such variant has a model; name a policy that learns", "policy")
    previous = replace(now.serving, previous=None)
    return _ask_for(connection, now, replace(base, variants=tuple(variants), skips=all_skips, previous=previous))


def undo_retraining(connection: Connection) -> Allocation:
    """Ask for the policies and models from before the last retraining. The shares stay as they are now."""
    now = allocations_in(connection, lock=True)
    previous = now.serving.previous
    before = {own.name: own for own in previous.variants} if previous else {}
    if previous is None or not any(own.name in before for own in now.serving.variants):
        raise InvalidInputError("none of the store's variants has been retrained, so there is no model to bring back")
    variants = tuple(before.get(own.name, own)._replace(share=own.share) for own in now.serving.variants)
    undone = replace(now.serving, variants=variants, skips=previous.skips, previous=replace(now.serving, previous=None))
    return _ask_for(connection, now, undone)


def withdraw(connection: Connection, allocation: Allocation) -> bool:
    """Stop wanting this allocation. Returns False if it is in force already, or was replaced."""
    withdrawing = update(state).where(state.c.wanted == allocation.written()).values(wanted=None)
    return connection.execute(withdrawing).rowcount == 1


def results_out_of_reach(connection: Connection, allocation: Allocation) -> int:
    """Return the most results that were pruned before one of this allocation's wanted models could learn them."""
    pruned, stored = connection.execute(select(state.c.pruned)).scalar_one(), stored_models(connection)
    starting = allocation.models - allocations_in(connection).serving.models
    return max((pruned - stored[number].pruned for number in starting), default=0)


def _chosen_names(allocation: Allocation, name: str | None, needs_one: bool) -> list[str]:
    names = [own.name for own in allocation.variants]
    if name is not None:
        if name not in names:
            hint = nearest_hint(name, names)
            raise InvalidInputError(f"there is no variant {name!r}{hint}; the store has {', '.join(names)}", "variant")
        return [name]
    learning = [own.name for own in allocation.variants if own.model is not None] or names
    if needs_one and len(learning) > 1:
        raise InvalidInputError(f"say which variant gets the policy: {', '.join(learning)}", "variant")
    return learning


def _untrained_model(connection: Connection, policy: str, skips: Sequence[Window]) -> int:
    """Add a model that knows no batch. Its other marks are at the present, so it learns final rewards at once."""
    return add_model(connection, policy, skips, replace(stored_progress(connection), batch=0))


def _ask_for(connection: Connection, now: Allocations, asked: Allocation) -> Allocation:
    """Give an allocation the next period, and put it in force or make it the wanted one. Returns it as it is stored."""
    period, serving = (now.wanted or now.serving).period + 1, {own.name: own for own in now.serving.variants}

    def since(variant: Variant) -> int:
        old = serving.get(variant.name)
        return (
            old.since if old and old.model == variant.model and is_same_policy(old.policy, variant.policy) else period
        )

    allocation = replace(
        asked,
        period=period,
        variants=tuple(own._replace(since=since(own)) for own in asked.variants),
        only_clicks=now.serving.only_clicks and _all_take_only_clicks([own.policy for own in asked.variants]),
    )
    if allocation.models <= now.serving.models:
        put_in_force(connection, allocation)
    else:
        connection.execute(update(state).values(wanted=allocation.written()))
    return allocation


def _all_take_only_clicks(policies: Sequence[str]) -> bool:
    learning = [new_policy(policy) for policy in policies if learns(policy)]
    return bool(learning) and all(map(takes_only_clicks, learning))
