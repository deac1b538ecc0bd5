"""What n.d. means for a readout. To some it is "not determined", and to a chemist often "not detected"."""

from dataclasses import replace

from pairbandit import _checks
from pairbandit._warnings import warn
from pairbandit.searchspace.readouts import ND_REPLIES, Readout

ND_WORDS = frozenset(["n.d.", "n.d", "nd", "n. d.", "n/d", "not detected"])
#: What n.d. is taken for, by the user's reply, in the words of a message.
ND_TAKEN = {"zero": "0", "worst": "worse than every result", "failed": "a failure with no value"}


def nd_meanings(readout: Readout) -> dict[str, str]:
    """Explain what each possible reply would make of n.d. for this readout."""
    is_maximised = readout.goal == "maximise"
    zero = "none was found, so it counts as 0" + ("" if is_maximised else ", and lower is better, so that is very good")
    return {
        "zero": zero if readout.can_be_zero else f"it would count as 0, which {readout.name} cannot be",
        "worst": f"it was too {'low' if is_maximised else 'high'} to measure, so it counts as worse than every result",
        "failed": "it was not measured, so there is no value, and the pair is not recommended",
    }


def nd_question(readout: Readout) -> str:
    meanings = " ".join(f"{reply.title()}: {meaning}." for reply, meaning in nd_meanings(readout).items())
    return f"What does n.d. mean for {readout.name}? {meanings} Say which, and the reply is kept"


def with_reply(readout: Readout, reply: str | None, is_only_readout: bool) -> Readout:
    """Return the readout with the user's reply on what n.d. means.

    Among several readouts, one that already has a meaning keeps it, since the reply may be meant for another.
    """
    if reply is None:
        return readout
    reply = _checks.one_of("nd", reply, ND_REPLIES)
    if readout.nd in (None, reply) or is_only_readout:
        return replace(readout, nd=reply)
    warn(f"for {readout.name}, n.d. still means {readout.nd}; to change that, set the readout's own nd")
    return readout
