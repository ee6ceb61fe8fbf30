-- Which service waits longest, and on which host? A wait that was cut off has no known length.
SELECT cgroup_name, host, count(*) AS waits, quantile_disc(wait_ns, 0.99) AS p99_ns, max(wait_ns) AS max_ns
FROM waits WHERE NOT partial
GROUP BY cgroup_name, host ORDER BY p99_ns DESC LIMIT 20;

-- Who kept whom waiting, and on how many hosts? Each wait counts for its main culprit.
SELECT culprit_name, culprit_cgroup, cgroup_name AS victim, count(DISTINCT host) AS hosts, sum(culprit_ns) AS blame_ns
FROM waits WHERE culprit_ns > 0
GROUP BY culprit_name, culprit_cgroup, victim ORDER BY blame_ns DESC LIMIT 20;

-- In which seconds were there waits of over 10 ms, on one host or on all, and why?
SELECT date_trunc('second', time::TIMESTAMP) AS began, cause, count(DISTINCT host) AS hosts, sum(wait_ns) AS total_ns
FROM waits WHERE wait_ns > 10000000
GROUP BY began, cause ORDER BY total_ns DESC LIMIT 20;
