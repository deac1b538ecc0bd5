"""Reading any instrument's export, by finding the blocks of numbers that belong to a plate's wells.

Nothing here knows a maker. `search.find_blocks` is the way in.
"""
