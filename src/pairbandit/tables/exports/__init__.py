"""Finds the blocks of readings in an instrument's export, by their layout and not by the instrument's maker.

Start at `search.find_blocks`. It looks for lists of wells (`lists.py`), grids with row letters and column numbers
(`grids.py`), and grids that lack one or both (`unlabelled.py`). Each search removes what it finds from the `Page`.
"""
