/* SPDX-License-Identifier: MIT */

#include "client/input/who.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#include "base/id-table.h"
#include "base/log.h"
#include "client/input/nearest.h"

#define ID_SEPARATORS ", \t\n" /* as pidof and pgrep print them */
#define MAX_MESSAGE 1024
#define SHELL_PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
/* A longer list gets no suggestions, which take time for each thread, and only so many warnings. */
#define MAX_ADVISED_ENTRIES 8

/* One entry of one option's list. */
struct entry {
	struct entry *next;
	struct selector selector;
	struct nearest nearest;
	bool has_matched;
	char text[];
};

struct seen_thread {
	uint32_t tid, pid;
	bool is_chosen;
};

struct seen_process {
	uint32_t pid, n_threads, n_chosen;
	bool is_leader_chosen;
	char name[32];
};

struct who {
	struct entry *entries, **last;
	size_t n_entries;
	char text[MAX_MESSAGE];
	bool has_summaries;
	struct cgroup_info *last_cgroup; /* many threads in a row share one */

	unsigned kinds; /* a bit for each that was given */

	/* Only with --comm or --process. The tables are of the host that is being read. */
	struct id_table threads, processes;
	struct seen_process partly_chosen; /* the one with the most threads left out */
	struct seen_process renamed;       /* one whose threads no longer match */
	bool has_kept_name;                /* whether any thread still does */
};

static const char *option_name(enum criterion_kind kind)
{
	static const struct option options[] = {WHO_OPTIONS};
	const struct option *option = options;

	while (option->val != OPTION_WHO + (int)kind)
		option++;
	return option->name;
}

static PRINTF_LIKE(2, 3) void append(char buffer[static MAX_MESSAGE], const char *format, ...)
{
	size_t length = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer + length, MAX_MESSAGE - length, format, arguments);
	va_end(arguments);
}

/* Quoted for a shell, since the value may be any thread's name, and root may paste it. */
static void append_option(char buffer[static MAX_MESSAGE], const char *separator,
			  enum criterion_kind kind, const char *value)
{
	const char *quote = value[strspn(value, SHELL_PLAIN)] ? "'" : "";
	size_t length;

	append(buffer, "%s--%s %s", *buffer ? separator : "", option_name(kind), quote);
	for (; value[length = strcspn(value, "'")]; value += length + 1)
		append(buffer, "%.*s'\\''", (int)length, value);
	append(buffer, "%s%s", value, quote);
}

/* A name may have a comma in it, so the whole list counts as one too. */
static int add_to(struct selector *selector, enum criterion_kind kind, const char *text,
		  const char *list)
{
	return selector_add(selector, kind, text)
		       ?: criterion_is_id(kind) || strcmp(text, list) == 0
			  ? 0
			  : selector_add(selector, kind, list);
}

static int add_entry(struct who *who, struct selector *selector, enum criterion_kind kind,
		     const char *text, const char *list)
{
	size_t size = strlen(text) + 1;
	struct entry *entry = calloc(1, sizeof(*entry) + size);

	if (!entry)
		return -ENOMEM;
	entry->nearest = (struct nearest){kind, memcpy(entry->text, text, size)};
	*who->last = entry;
	who->last = &entry->next;
	who->n_entries++;
	return add_to(&entry->selector, kind, text, list) ?: add_to(selector, kind, text, list);
}

static struct who *who_new(void)
{
	struct who *who = malloc(sizeof(*who));

	if (who)
		*who = (struct who){.last = &who->entries,
				    .threads = ID_TABLE(struct seen_thread),
				    .processes = ID_TABLE(struct seen_process)};
	return who;
}

int who_take_option(struct who **who, struct selector *selector, int code, const char *text)
{
	enum criterion_kind kind = code == 'p' ? BY_PID : code - OPTION_WHO;
	CLEANUP(free) char *copy = strdup(text);
	char *rest = copy, *word;
	int r = -EINVAL;

	if (!copy || (!*who && !(*who = who_new())))
		return log_no_memory();
	append_option((*who)->text, " ", kind, text);
	(*who)->kinds |= 1U << kind;
	/* No list has * as an entry, so "a,*" is one glob. */
	if (!criterion_is_id(kind) &&
	    (fnmatch("\\*,*", text, 0) == 0 || fnmatch("*,\\*", text, 0) == 0))
		rest = NULL;
	while ((word = strsep(&rest, criterion_is_id(kind) ? ID_SEPARATORS : ",")))
		if (*word && (r = add_entry(*who, selector, kind, word, text)) < 0)
			break;
	if (r == -EINVAL && !criterion_is_id(kind))
		r = add_entry(*who, selector, kind, text, text);
	if (r == -EINVAL && criterion_is_id(kind))
		return log_error(r, "--%s: '%s' is not an id.%s", option_name(kind), word ?: text,
				 !word            ? ""
				 : kind == BY_PID ? " For a name, give --process."
						  : " For a name, give --comm.");
	if (r == -EINVAL)
		return log_error(r, "--%s: '%s' is not a name.", option_name(kind), text);
	return r < 0 ? log_no_memory() : 0;
}

void who_free(struct who *who)
{
	if (!who)
		return;
	for (struct entry *next; who->entries; who->entries = next) {
		next = who->entries->next;
		selector_done(&who->entries->selector);
		free(who->entries);
	}
	cgroup_info_unref(who->last_cgroup);
	id_table_clear(&who->threads);
	id_table_clear(&who->processes);
	free(who);
}

const char *who_text(const struct who *who)
{
	return who ? who->text : "";
}

static int count_thread(struct who *who, const struct selector *selector,
			const struct thread_info *info)
{
	struct seen_thread *thread = id_table_ensure(&who->threads, info->id.tid);
	struct seen_process *process;

	if (!thread)
		return -ENOMEM;
	/* Its last name counts, since a new thread has its creator's for a moment. */
	*thread =
		(struct seen_thread){info->id.tid, info->id.pid, selector_matches(selector, info)};
	if (!thread->is_chosen)
		return 0;
	process = id_table_ensure(&who->processes, info->id.pid);
	if (!process)
		return -ENOMEM;
	snprintf(process->name, sizeof(process->name), "%s", thread_info_process_name(info));
	return 0;
}

static void find_partly_chosen(struct who *who)
{
	struct seen_process *process, *most = &who->partly_chosen;
	const struct seen_thread *thread;

	ID_TABLE_FOREACH(thread, &who->threads)
		if ((process = id_table_find(&who->processes, thread->pid))) {
			process->n_threads++;
			process->n_chosen += thread->is_chosen;
			process->is_leader_chosen |=
				thread->is_chosen && thread->tid == thread->pid;
		}
	ID_TABLE_FOREACH(process, &who->processes) {
		who->has_kept_name |= process->n_chosen > 0;
		if (process->n_chosen == 0)
			who->renamed = *process;
		else if (process->n_threads - process->n_chosen > most->n_threads - most->n_chosen)
			*most = *process;
	}
	id_table_clear(&who->threads);
	id_table_clear(&who->processes);
}

static int see_thread(struct who *who, const struct selector *selector,
		      const struct thread_info *info)
{
	for (struct entry *entry = who->entries; entry; entry = entry->next) {
		entry->has_matched = entry->has_matched || selector_matches(&entry->selector, info);
		if (entry->has_matched || who->n_entries > MAX_ADVISED_ENTRIES)
			continue;
		nearest_offer_thread(&entry->nearest, info);
		if (info->id.cgroup != who->last_cgroup)
			nearest_offer_cgroup(&entry->nearest, info->id.cgroup);
	}
	cgroup_info_unref(who->last_cgroup);
	who->last_cgroup = cgroup_info_ref(info->id.cgroup);
	return who->kinds & (1U << BY_COMM | 1U << BY_PROCESS) && info->id.pid
		       ? count_thread(who, selector, info)
		       : 0;
}

int who_see_events(struct who *who, const struct selector *selector, const struct event *events,
		   size_t count)
{
	int r = 0;

	for (size_t i = 0; who && i < count && r >= 0; i++)
		if (unlikely(events[i].kind == EVENT_THREAD))
			r = see_thread(who, selector, events[i].thread);
		else if (unlikely(events[i].kind == EVENT_FILE_END))
			find_partly_chosen(who);
	return r;
}

void who_see_summary(struct who *who, const struct summary *summary)
{
	if (!who)
		return;
	who->has_summaries = true;
	for (struct entry *entry = who->entries; entry; entry = entry->next) {
		for (size_t i = 0; i < summary->threads.count; i++)
			entry->has_matched |= selector_matches(&entry->selector,
							       summary->threads.list[i]->thread);
		for (size_t i = 0; i < summary->cgroups.count; i++) {
			const struct cgroup_info *cgroup = summary->cgroups.list[i]->cgroup;

			entry->has_matched |= !selector_names_threads(&entry->selector) &&
					      selector_matches_cgroup(&entry->selector, cgroup);
			nearest_offer_cgroup(&entry->nearest, cgroup);
		}
	}
}

/* Leaves the text empty if nothing is near. */
static void list_nearest(const struct entry *entry, char text[static MAX_MESSAGE])
{
	const struct nearest *nearest = &entry->nearest;

	*text = '\0';
	for (size_t i = 0; !entry->has_matched && i < nearest->count; i++)
		append_option(text, i + 1 < nearest->count ? ", " : " or ", nearest->list[i].kind,
			      nearest->list[i].name.text);
}

int who_log_no_match(const struct who *who, const struct selector *selector)
{
	char nearest[MAX_MESSAGE] = "";
	bool has_each_matched = true;

	for (const struct entry *entry = who->entries; entry && !*nearest; entry = entry->next) {
		list_nearest(entry, nearest);
		has_each_matched &= entry->has_matched;
	}
	if (who->has_summaries && selector_names_threads(selector))
		log_error(
			ESRCH,
			"No thread that matches %s is known in that time. Summaries know only the "
			"main threads, but every cgroup: try --unit, --cgroup or --pod.",
			who->text);
	else
		log_error(ESRCH, "No thread that matches %s ran or waited in that time.%s",
			  who->text,
			  *nearest ? ""
			  : has_each_matched && who->n_entries > 1
				  ? " Each option matches some, but a thread must match them all."
				  : " To see those that did, run 'tracectl report' with '--by "
				    "thread' or '--by cgroup'.");
	if (*nearest)
		log_info("Did you mean %s?", nearest);
	return -ESRCH;
}

static void advise_on_entry(const struct entry *entry, advice_fn say, void *userdata)
{
	char text[MAX_MESSAGE] = "No thread matches", nearest[MAX_MESSAGE];

	append_option(text, " ", entry->nearest.kind, entry->text);
	list_nearest(entry, nearest);
	append(text, ".");
	if (*nearest)
		append(text, " Did you mean %s?", nearest);
	say(userdata, true, text);
}

static void advise_on_entries(const struct who *who, advice_fn say, void *userdata)
{
	char text[MAX_MESSAGE] = "";
	size_t count = 0;

	for (const struct entry *entry = who->entries; entry; entry = entry->next)
		if (!entry->has_matched && count++ < MAX_ADVISED_ENTRIES)
			advise_on_entry(entry, say, userdata);
	if (count <= MAX_ADVISED_ENTRIES)
		return;
	append(text, "Nor does any match %s more of the list.",
	       format_count(count - MAX_ADVISED_ENTRIES).text);
	say(userdata, true, text);
}

void who_give_advice(const struct who *who, advice_fn say, void *userdata)
{
	const struct seen_process *process;
	char text[MAX_MESSAGE] = "";

	if (!who)
		return;
	if (!who->has_summaries)
		advise_on_entries(who, say, userdata);

	process = who->has_kept_name ? &who->partly_chosen : &who->renamed;
	if (process->pid == 0)
		return;
	if (who->has_kept_name)
		append(text, "That name matches only %s of the %s of %s (%u). For all, give",
		       format_count(process->n_chosen).text,
		       format_counted(process->n_threads, "thread").text, process->name,
		       process->pid);
	else
		append(text,
		       "This is only the time until process %u took another name. For all of it, "
		       "give",
		       process->pid);
	if (who->has_kept_name && !(who->kinds & 1U << BY_PROCESS))
		append_option(text, " ", BY_PROCESS, process->name);
	else
		append(text, " --pid %u", process->pid);
	append(text, ".");
	/* Whoever names a thread other than the leader most likely means just that one. */
	say(userdata, !who->has_kept_name || process->is_leader_chosen, text);
}

static void log_advice(void *userdata, bool is_warning, const char *text)
{
	fflush(stdout);
	log_message(is_warning ? LOG_WARNING : LOG_INFO, 0, "%s", text);
}

void who_log_advice(const struct who *who)
{
	who_give_advice(who, log_advice, NULL);
}
