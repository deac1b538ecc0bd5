"""What `init` and `record` say of a table of results."""

from typing import TYPE_CHECKING

from pairbandit._text import counted, first_few
from pairbandit.cli.printing import say

if TYPE_CHECKING:
    from pairbandit.campaign.recording import Recording


def say_how_read(done: "Recording") -> None:
    from pairbandit.ingest.not_detected import ND_TAKEN

    if done.blocks and len(done.blocks.among) > 1:
        for name, number in done.blocks.numbers.items():
            say(f"Read {name} from block {done.blocks.among[number - 1]}.")
        if done.blocks.how == "remembered":
            say("That is the choice that was made for an earlier file of this layout; --block makes another.")
        elif done.blocks.how == "asked":
            say("The choice is remembered for the next file of this layout.")
    if list(done.columns.items()) not in ([], [("reward", "reward")]) or done.notes or done.batch:
        if done.columns:
            say(f"Took {', '.join(f'{name} from the column {title!r}' for name, title in done.columns.items())}.")
        if done.named_by:
            plate = f", as on plate {done.batch}" if done.batch else ""
            say(f"Rows were known by {', '.join(done.named_by)}{plate}.")
    for name, unit in done.converted.items():
        say(f"Converted {name} to {unit}.")
    for name, unit in done.assumed.items():
        if unit != "%" and unit not in name:
            say(f"Took {name} to be in {unit}.")
    if done.notes:
        say(f"Kept as notes: {first_few(done.notes, 12, ', ')}.")
    if done.nd:
        meanings = " and ".join(
            ND_TAKEN[reply] + f" for {name}" * (len(done.columns) > 1) for name, reply in done.nd_meant.items()
        )
        say(f"Took n.d. for {meanings} in {counted(done.nd, 'cell')}.")
    if done.standards:
        say(f"Stored {counted(done.standards, 'reading')} of standards or blanks.")
