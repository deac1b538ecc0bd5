"""The decision service's store: its log of events, its items and its snapshots, in SQLite or PostgreSQL.

A decision is the list of items that one request was given. A report is a reward for it, or says which of its items were
seen. A decision waits for rewards until its deadline, after which items without one get the default reward. The learner
seals new decisions and reports into numbered batches, teaches them to each variant's model, and stores that as a
snapshot, which the workers load. Start with `schema.py`, and then `progress.py` and `allocation.py`.
"""
