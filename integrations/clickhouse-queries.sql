-- Which service waits longest, and on which host? A wait that was cut off has no known length.
SELECT cgroup_name, host, count() AS waits, quantileExact(0.99)(wait_ns) AS p99_ns, max(wait_ns) AS max_ns
FROM waits WHERE partial = 'false'
GROUP BY cgroup_name, host ORDER BY p99_ns DESC LIMIT 20;

-- Who kept whom waiting, and on how many hosts? Each wait counts for its main culprit.
SELECT culprit_name, culprit_cgroup, cgroup_name AS victim, uniqExact(host) AS hosts, sum(culprit_ns) AS blame_ns
FROM waits WHERE culprit_ns > 0
GROUP BY culprit_name, culprit_cgroup, victim ORDER BY blame_ns DESC LIMIT 20;

-- In which seconds were there waits of over 10 ms, on one host or on all, and why?
SELECT replaceOne(substring(time, 1, 19), 'T', ' ') AS began, cause, uniqExact(host) AS hosts, sum(wait_ns) AS total_ns
FROM waits WHERE wait_ns > 10000000
GROUP BY began, cause ORDER BY total_ns DESC LIMIT 20;
