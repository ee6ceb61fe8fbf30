/* SPDX-License-Identifier: MIT */

#include "analysis/label.h"

#include <string.h>

#include "base/units.h"

struct label thread_label(const struct thread_info *thread)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s (%u)", thread->name, thread->id.tid);
	return label;
}

struct label holder_label(const struct holder *holder)
{
	struct label label = {};

	if (holder && holder->thread)
		return thread_label(holder->thread);
	if (holder)
		snprintf(label.text, sizeof(label.text), "%s %s", holder->soft ? "softirq" : "irq",
			 interrupt_name(holder->interrupt));
	return label;
}

struct label holder_in_cgroup_label(const struct holder *holder)
{
	struct label label = holder_label(holder);
	size_t length = strlen(label.text);

	if (holder->thread && holder->thread->id.cgroup && !holder->thread->id.kernel)
		snprintf(label.text + length, sizeof(label.text) - length, " in %.128s",
			 cgroup_label(holder->thread->id.cgroup).text);
	return label;
}

struct label wait_label(const struct wait_record *wait)
{
	const struct holder *culprit = wait_record_culprit(wait);
	struct label label;

	snprintf(label.text, sizeof(label.text), "%.200s waited %s%.16s (%s)%s%.200s",
		 holder_in_cgroup_label(&(struct holder){wait->thread}).text,
		 wait->partial ? "over " : "", format_duration(wait->length).text,
		 cause_names[main_cause(wait->causes)], culprit ? " behind " : "",
		 culprit ? holder_in_cgroup_label(culprit).text : "");
	return label;
}
