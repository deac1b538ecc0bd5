"""The decision service's store: its log of events, its items and its snapshots, in SQLite or PostgreSQL."""
