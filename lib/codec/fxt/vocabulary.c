/* SPDX-License-Identifier: MIT */

#include "codec/fxt/vocabulary.h"

const char *const vocabulary[N_WORDS] = {
	[WORD_NONE] = "",
	[WORD_TRACERD] = "tracerd",
	[WORD_SCHED] = "sched",
	[WORD_INCOMING_WEIGHT] = "incoming_weight",
	[WORD_OUTGOING_WEIGHT] = "outgoing_weight",
	[WORD_WEIGHT] = "weight",
	[WORD_STATE] = "state",
	[WORD_SYNTHETIC] = "synthetic",
	[WORD_WAKER] = "waker",
	[WORD_INTERRUPT] = "interrupt",
	[WORD_NEW] = "new",
	[WORD_MIGRATE] = "migrate",
	[WORD_FROM] = "from",
	[WORD_TO] = "to",
	[WORD_PROCESS] = "process",
	[WORD_TIME] = "time",
	[WORD_START_TIME] = "start_time",
	[WORD_PROCESS_START_TIME] = "process_start_time",
	[WORD_CGROUP] = "cgroup",
	[WORD_CGROUP_ID] = "cgroup_id",
	[WORD_KERNEL] = "kernel",
	[WORD_GAP] = "gap",
	[WORD_GAP_END] = "gap_end",
	[WORD_LOSS] = "loss",
	[WORD_CPU] = "cpu",
	[WORD_REASON] = "reason",
	[WORD_LOST] = "lost",
	[WORD_LOST_SWITCHES] = "lost_switches",
	[WORD_SINCE] = "since",
	[WORD_POD] = "pod",
	[WORD_CONTAINER] = "container",
	[WORD_OUT_OF_BUDGET] = "out_of_budget",
	[WORD_ENDS_IN_US] = "ends_in_us",
	[WORD_HARDIRQ] = "hardirq",
	[WORD_SOFTIRQ] = "softirq",
	[WORD_THROTTLED] = "throttled",
	[WORD_BEGAN_US_AGO] = "began_us_ago",
	[WORD_ENDED_US_AGO] = "ended_us_ago",
	[WORD_APP_LOSS] = "app_loss",
	[WORD_CATEGORIES] = "categories",
	[WORD_EDGE] = "tracerd.edge",
	[WORD_EXITED] = "exited",
	[WORD_SLEEP] = "sleep",
	[WORD_FUTEX] = "futex",
	[WORD_VIA] = "via",
	[WORD_PARENT] = "parent",
	[WORD_STACK] = "tracerd.stack",
	[WORD_STOLEN] = "stolen",
	[WORD_NS] = "ns",
	[WORD_FREQUENCY] = "frequency",
	[WORD_KHZ] = "khz",
};

const enum fxt_thread_state fxt_state_for[N_THREAD_STATES] = {
	[THREAD_RUNNABLE] = FXT_THREAD_RUNNING,
	[THREAD_PREEMPTED] = FXT_THREAD_RUNNING,
	[THREAD_SLEEPING] = FXT_THREAD_BLOCKED,
	[THREAD_UNINTERRUPTIBLE] = FXT_THREAD_BLOCKED,
	[THREAD_IDLE] = FXT_THREAD_BLOCKED,
	[THREAD_STOPPED] = FXT_THREAD_SUSPENDED,
	[THREAD_TRACED] = FXT_THREAD_SUSPENDED,
	[THREAD_PARKED] = FXT_THREAD_BLOCKED,
	[THREAD_ZOMBIE] = FXT_THREAD_DYING,
	[THREAD_DEAD] = FXT_THREAD_DEAD,
	/* Neither a wait nor a sleep to a viewer. */
	[THREAD_STATE_UNKNOWN] = FXT_THREAD_SUSPENDED,
};

bool starts_as_fxt(const char *start, size_t size)
{
	return size >= sizeof(uint64_t) &&
	       memcmp(start, "\x10\x00\x04\x46\x78\x54\x16\x00", sizeof(uint64_t)) == 0;
}

int error_from_fxt(int result)
{
	return result == -EMEDIUMTYPE ? ERROR_NOT_A_TRACE
	       : result == -ENODATA   ? ERROR_CUT_OFF
	       : result == -EBADMSG   ? ERROR_CORRUPT
	       : result == -E2BIG     ? ERROR_LARGE_TABLES
				      : result;
}
