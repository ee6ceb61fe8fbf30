-- The table for what 'tracectl waits --csv' writes, whose columns come in this order.
CREATE TABLE IF NOT EXISTS waits (
    host String, time String, start_ns UInt64, tid UInt32, pid UInt32,
    name String, cgroup String, cgroup_name String, cpu UInt16, wait_ns UInt64, partial String, cause String,
    throttled_ns UInt64, irq_ns UInt64, idle_ns UInt64, kernel_ns UInt64, unknown_ns UInt64,
    own_ns UInt64, neighbour_ns UInt64, idle_elsewhere_ns UInt64,
    culprit_tid UInt32, culprit_name String, culprit_cgroup String, culprit_ns UInt64
) ENGINE = MergeTree() PARTITION BY substring(time, 1, 10) ORDER BY (cgroup_name, host, time);
