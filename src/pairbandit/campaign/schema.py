"""The tables of a campaign file, and the migrations from each older format. SQL that was released never changes."""

FORMAT_VERSION = 3

_SINCE_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE forbidden (left_row INTEGER, right_row INTEGER, PRIMARY KEY (left_row, right_row));
CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, source TEXT NOT NULL);
"""
# A run is one experiment. It has a row in `results` for each readout that it gave, with no value if that failed.
_SINCE_2 = """
CREATE TABLE factors (
    id INTEGER PRIMARY KEY, side TEXT NOT NULL, name TEXT NOT NULL, encoding TEXT NOT NULL, numbers INTEGER NOT NULL);
CREATE TABLE levels (
    factor INTEGER NOT NULL, row INTEGER NOT NULL, id TEXT NOT NULL, retired INTEGER NOT NULL,
    features BLOB NOT NULL, cells TEXT NOT NULL, PRIMARY KEY (factor, row));
CREATE INDEX levels_in_play ON levels (factor, retired);
CREATE TABLE items (side TEXT NOT NULL, row INTEGER NOT NULL, levels TEXT NOT NULL, PRIMARY KEY (side, row));
CREATE TABLE forbidden_levels (levels TEXT PRIMARY KEY);
CREATE TABLE layouts (batch INTEGER PRIMARY KEY, wells INTEGER NOT NULL, controls TEXT NOT NULL);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, left_row INTEGER NOT NULL, right_row INTEGER NOT NULL,
    well TEXT, predicted REAL, sd REAL, forecasts TEXT NOT NULL, cancelled INTEGER NOT NULL DEFAULT 0);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, recording INTEGER NOT NULL, run INTEGER NOT NULL, trial INTEGER,
    left_row INTEGER NOT NULL, right_row INTEGER NOT NULL, readout INTEGER NOT NULL, value REAL,
    censoring INTEGER NOT NULL, corrected_by INTEGER);
CREATE INDEX results_by_trial ON results (trial) WHERE trial IS NOT NULL;
CREATE TABLE notes (recording INTEGER NOT NULL, run INTEGER NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE related (
    screen TEXT NOT NULL, left_row INTEGER NOT NULL, right_row INTEGER NOT NULL, readout INTEGER NOT NULL,
    value REAL NOT NULL, censoring INTEGER NOT NULL);
CREATE VIEW current AS SELECT * FROM results WHERE corrected_by IS NULL;
CREATE VIEW pending AS SELECT * FROM trials
    WHERE NOT cancelled AND NOT EXISTS (SELECT 1 FROM results WHERE trial = trials.id);
"""

# A result with no value and the censoring 3 is worse than every value. A control is a blank or a standard. It was on
# the plate `batch` or, if that is 0, among the runs that the recording `origin` added.
_SINCE_3 = """
CREATE TABLE controls (
    recording INTEGER NOT NULL, batch INTEGER NOT NULL, origin INTEGER NOT NULL, plate TEXT NOT NULL,
    well TEXT NOT NULL, name TEXT NOT NULL, copy INTEGER NOT NULL, readout INTEGER NOT NULL, value REAL NOT NULL);
"""

SCHEMA = _SINCE_1 + _SINCE_2 + _SINCE_3

# Each list becomes a factor named after its side. Format 1 did not keep the users' tables, so levels have no cells.
_FROM_1 = f"""
DROP VIEW current;
DROP VIEW pending;
ALTER TABLE items RENAME TO old_items;
ALTER TABLE trials RENAME TO old_trials;
ALTER TABLE results RENAME TO old_results;
{_SINCE_2}
INSERT INTO factors SELECT 0, 'left', 'left', value, 0 FROM settings WHERE name = 'left_encoding';
INSERT INTO factors SELECT 1, 'right', 'right', value, 0 FROM settings WHERE name = 'right_encoding';
INSERT INTO levels SELECT side = 'right', row, id, retired, features, '{{}}' FROM old_items;
INSERT INTO items SELECT side, row, '[' || row || ']' FROM old_items;
INSERT INTO trials SELECT id, batch, left_row, right_row, NULL, predicted, sd, '{{}}', cancelled FROM old_trials;
INSERT INTO results SELECT id, recording, id, trial, left_row, right_row, 0, reward, 0, corrected_by FROM old_results;
INSERT INTO settings SELECT 'readouts', '[{{"name": "reward", "goal": ' || value || '}}]' FROM settings
    WHERE name = 'goal';
INSERT INTO settings VALUES ('named', 'false'), ('question', '{{"aim": "pairs"}}');
DELETE FROM settings WHERE name IN ('goal', 'left_encoding', 'right_encoding');
DROP TABLE old_items;
DROP TABLE old_trials;
DROP TABLE old_results;
"""
#: The SQL that upgrades a file by one version, by the version that it starts from.
MIGRATIONS = {1: _FROM_1, 2: _SINCE_3}
