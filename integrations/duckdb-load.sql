-- Loads what 'tracectl waits --csv' wrote, from every waits*.csv in the current folder.
CREATE OR REPLACE TABLE waits AS
FROM read_csv('waits*.csv', header = true, delim = ',', quote = '"', escape = '"', types = {
    'host': 'VARCHAR', 'time': 'TIMESTAMP_NS', 'name': 'VARCHAR', 'cgroup': 'VARCHAR',
    'cgroup_name': 'VARCHAR', 'partial': 'BOOLEAN', 'culprit_tid': 'BIGINT',
    'culprit_name': 'VARCHAR', 'culprit_cgroup': 'VARCHAR', 'culprit_ns': 'BIGINT'});
