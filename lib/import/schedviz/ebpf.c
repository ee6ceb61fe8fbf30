/* SPDX-License-Identifier: MIT */

#include "import/schedviz/ebpf.h"

#include "import/lines.h"
#include "model/kernel-state.h"

#define MAX_FIELDS 5

/* Returns what follows that many hexadecimal numbers, each after a colon, or NULL. */
static const char *parse_fields(const char *at, size_t count, uint64_t *ret)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		if (*at != ':')
			return NULL;
		ret[i] = strtoull(at + 1, &end, 16);
		if (end == at + 1)
			return NULL;
		at = end;
	}
	return at;
}

static struct task task_of(uint64_t tid)
{
	return (struct task){MIN(tid, MAX_TID + 1)};
}

/*
 * The line is "P:time:tid:priority:name", "S:time:cpu:prev:state:next", "W:time:cpu:target:tid" or
 * "M:time:cpu:from:to:tid".
 */
static bool parse_event(const char *line, struct record *ret)
{
	uint64_t field[MAX_FIELDS] = {};
	const char *rest = parse_fields(line + 1, *line == 'P' ? 3 : *line == 'W' ? 4 : 5, field);

	if (!rest || *rest != (*line == 'P' ? ':' : '\0'))
		return false;
	*ret = record_of(RECORD_NAME, field[0], *line == 'P' ? 0 : MIN(field[1], MAX_CPUS));
	if (*line == 'P') {
		ret->task = task_of(field[1]);
		ret->task.name = fxt_text(rest + 1);
		ret->task.priority = (int16_t)field[2];
	} else if (*line == 'S') {
		ret->type = RECORD_SWITCH;
		ret->task = task_of(field[2]);
		ret->other = task_of(field[4]);
		/* BPF is too new for 64 to mean dead. */
		ret->state = kernel_state_from_number(field[3], &(struct fxt_string){"/", 1});
	} else {
		ret->type = *line == 'W' ? RECORD_WAKEUP : RECORD_MIGRATION;
		ret->from = *line == 'W' ? 0 : MIN(field[2], MAX_CPUS);
		ret->to = MIN(field[*line == 'W' ? 2 : 3], MAX_CPUS);
		ret->task = task_of(field[*line == 'W' ? 3 : 4]);
	}
	return MAX(ret->task.tid, ret->other.tid) <= MAX_TID;
}

int read_ebpf_trace(struct recording *recording, read_fn read, void *userdata)
{
	CLEANUP(lines_free) struct lines *lines = NULL;
	int r = lines_new(read, userdata, NULL, 0, &lines);
	uint64_t start[2] = {};
	struct record record;
	struct line line;

	recording->hides_wakers = recording->names_apart = true;
	while (r >= 0 && recording->error == 0 && (r = lines_next(lines, &line)) > 0) {
		if (strncmp(line.text, "ST:", 3) == 0)
			parse_fields(line.text + 2, 2, start);
		/* bpftrace says so, but the collector then sorts the lines. */
		if (strncmp(line.text, "Lost ", strlen("Lost ")) == 0)
			recording->outcome->has_unplaced_loss = true;
		if (line.size < 2 || line.text[1] != ':' || !*line.text ||
		    !strchr("PSWM", *line.text))
			continue;
		if (parse_event(line.text, &record)) {
			record.time += start[1];
			lines_note_event(lines);
			recording_add(recording, &record);
		} else if (line.is_whole) {
			note_unreadable(recording->outcome, line.number, line.text);
		} else {
			recording->outcome->cut_off = true;
		}
	}
	return MIN(r, 0);
}
