-- SPDX-License-Identifier: GPL-2.0
-- Calls most of SQLite's compiler, B-tree and pager a few times.
PRAGMA page_size = 512;
PRAGMA synchronous = OFF;
PRAGMA foreign_keys = ON;
CREATE TABLE parent(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE,
	weight REAL DEFAULT 1.5 CHECK (weight > 0), doubled AS (weight * 2));
CREATE TABLE child(parent REFERENCES parent ON DELETE CASCADE, key, data BLOB,
	PRIMARY KEY (key, parent)) WITHOUT ROWID;
CREATE INDEX child_parent ON child(parent) WHERE parent > 0;
CREATE TRIGGER add_child AFTER INSERT ON parent BEGIN
	INSERT INTO child VALUES (new.id, new.id % 5, zeroblob(new.id * 30));
END;
CREATE VIEW totals AS SELECT key, count(*) AS total, avg(parent) FROM child GROUP BY key HAVING total > 1;
BEGIN;
WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < 25)
	INSERT INTO parent(name) SELECT printf('name %03d', n) FROM series;
SAVEPOINT before_update;
UPDATE parent SET weight = id / 2.0 WHERE name LIKE 'name 01%' OR id IN (1, 2, 3) RETURNING doubled;
ROLLBACK TO before_update;
INSERT INTO parent(name) VALUES ('NAME 001') ON CONFLICT (name) DO UPDATE SET weight = 9;
COMMIT;
ANALYZE;
SELECT * FROM totals ORDER BY 3 DESC LIMIT 3 OFFSET 1;
SELECT DISTINCT upper(name), length(data), hex(substr(data, 1, 2)) FROM parent LEFT JOIN child
	ON id = parent WHERE id BETWEEN 3 AND 6 AND EXISTS (SELECT 1 FROM child WHERE key = id);
SELECT id FROM parent UNION SELECT key FROM child EXCEPT SELECT 3 ORDER BY 1;
SELECT rank() OVER frame, sum(weight) OVER frame, lag(name) OVER frame FROM parent
	WINDOW frame AS (PARTITION BY id % 2 ORDER BY name ROWS 2 PRECEDING);
SELECT min(id), max(name), group_concat(id), total(weight) FILTER (WHERE id > 2) FROM parent;
SELECT CASE WHEN 1 THEN CAST('1.5' AS REAL) END, round(2.55, 1), replace(trim(' a '), 'a', 'b'),
	quote(x'00'), instr('ab', 'b'), coalesce(NULL, abs(-1)), typeof(1), 'a' GLOB '[a-c]*',
	datetime('2000-01-01', '+1 month'), strftime('%j', 0, 'unixepoch'), (1, 2) < (1, 3);
SELECT key, json_set('{"a": [1]}', '$.b', value) FROM json_each('[1, "x", {"c": null}]');
EXPLAIN QUERY PLAN SELECT * FROM parent NATURAL JOIN totals;
DELETE FROM parent WHERE id > 8;
ALTER TABLE parent RENAME COLUMN name TO title;
ALTER TABLE child ADD COLUMN extra;
PRAGMA integrity_check;
VACUUM;
PRAGMA journal_mode = WAL;
DROP VIEW totals;
DROP TABLE child;
