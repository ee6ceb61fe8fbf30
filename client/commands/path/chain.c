/* SPDX-License-Identifier: MIT */

#include "client/commands/path/chain.h"

#include <errno.h>
#include <search.h>

#include "analysis/label.h"
#include "base/log.h"
#include "client/output/stall-rows.h"
#include "client/output/table.h"

#define MAX_INDENT 20
#define PARTS_SHOWN 3
#define MAX_FUNCTION_SHOWN 80
/* Without --limit, a row needs this part of the time. */
#define LEAST_SHARE 100
#define DEFAULT_ROWS 20

/* One thread, reached through one line of sleepers. */
struct link {
	struct link *parent, *first_child, *last_child, *sibling;
	const struct track *track;
	size_t depth;
	uint64_t total; /* with those below */
	uint64_t run, unknown, causes[N_CAUSES], reasons[N_REASONS];
	struct whereabouts *whereabouts; /* may be NULL */
	bool is_shown;
};

struct chain {
	void *tree;
	struct link **links, *current; /* the list has each parent before its children */
	size_t count, capacity;
};

static int compare_links(const void *a, const void *b)
{
	const struct link *first = a, *second = b;

	return COMPARE((uintptr_t)first->parent, (uintptr_t)second->parent)
		       ?: COMPARE(first->track->serial, second->track->serial);
}

static int add_link(struct chain *chain, const struct link *model)
{
	struct link *link, *parent = model->parent;

	if (chain->count == chain->capacity) {
		struct link **links =
			reallocarray(chain->links, 2 * chain->count + 1, sizeof(void *));

		if (!links)
			return -ENOMEM;
		chain->links = links;
		chain->capacity = 2 * chain->count + 1;
	}
	link = malloc(sizeof(*link));
	if (link)
		*link = *model;
	if (!link || !tsearch(link, &chain->tree, compare_links)) {
		free(link);
		return -ENOMEM;
	}
	if (parent) {
		*(parent->last_child ? &parent->last_child->sibling : &parent->first_child) = link;
		parent->last_child = link;
	}
	chain->current = chain->links[chain->count++] = link;
	return 0;
}

static struct link *return_to(struct chain *chain, size_t depth)
{
	while (chain->current->depth > depth)
		chain->current = chain->current->parent;
	return chain->current;
}

static int on_waker(void *userdata, const struct track *waker, size_t depth)
{
	struct chain *chain = userdata;
	const struct link key = {return_to(chain, depth - 1), .track = waker, .depth = depth};
	struct link **found = tfind(&key, &chain->tree, compare_links);

	if (!found)
		return add_link(chain, &key);
	chain->current = *found;
	return 0;
}

static int on_step(void *userdata, const struct step *step)
{
	struct link *link = return_to(userdata, step->depth);

	link->total += step->length;
	*(step->state == TIME_RUN     ? &link->run
	  : step->state == TIME_WAIT  ? &link->causes[step->reason]
	  : step->state == TIME_SLEEP ? &link->reasons[step->reason]
				      : &link->unknown) += step->length;
	return whereabouts_add(&link->whereabouts, step);
}

/* Such as "running 1.2s in compact, waiting (neighbour) 3ms, asleep (disk) 1ms", the largest first.
 */
static struct label own_time_label(struct link link, uint64_t least)
{
	struct label label = {};
	size_t length = 0;

	for (int i = 0; i < PARTS_SHOWN; i++) {
		enum cause cause = main_cause(link.causes);
		enum sleep_reason reason = main_reason(link.reasons);
		const struct {
			uint64_t *ns;
			enum time_kind state;
			uint8_t reason;
		} parts[] = {{&link.run, TIME_RUN},
			     {&link.causes[cause], TIME_WAIT, cause},
			     {&link.reasons[reason], TIME_SLEEP, reason},
			     {&link.unknown, TIME_UNKNOWN}},
		  *part = parts;
		const char *detail, *function;
		struct code code;

		for (size_t other = 1; other < ELEMENTS(parts); other++)
			part = *parts[other].ns > *part->ns ? &parts[other] : part;
		if (*part->ns == 0 || (i > 0 && *part->ns < least))
			break;
		detail = state_reason_name(part->state, part->reason);
		code = whereabouts_code(link.whereabouts, part->state, part->reason, *part->ns);
		function = telling_function(&code, part->state, part->reason);
		length += snprintf(label.text + length, sizeof(label.text) - length,
				   "%s%s %s%s%s%s%s%.*s", i ? ", " : "", state_name(part->state),
				   detail ? "(" : "", detail ?: "", detail ? ") " : "",
				   format_duration(*part->ns).text, function ? " in " : "",
				   MAX_FUNCTION_SHOWN, function ?: "");
		*part->ns = 0;
	}
	return label;
}

/* A parent has no less than its child, and so comes first. */
static int compare_totals(const void *a, const void *b)
{
	const struct link *first = *(struct link *const *)a, *second = *(struct link *const *)b;

	return COMPARE(second->total, first->total) ?: COMPARE(first->depth, second->depth);
}

static const struct link *next_in_order(const struct link *link)
{
	if (link->is_shown && link->first_child)
		return link->first_child;
	while (link && !link->sibling)
		link = link->parent;
	return link ? link->sibling : NULL;
}

/* Returns how many it has left out, and their time. */
static struct chain_rest list_links(struct chain *chain, size_t limit, chain_row_fn on_row,
				    void *userdata)
{
	const struct link *root = chain->links[0];
	struct chain_rest rest = {chain->count};

	for (size_t i = chain->count; i-- > 1;)
		chain->links[i]->parent->total += chain->links[i]->total;
	qsort(chain->links, chain->count, sizeof(void *), compare_totals);
	for (size_t i = 0; i < MIN(chain->count, limit ?: DEFAULT_ROWS) &&
			   chain->links[i]->total > (limit ? 0 : root->total / LEAST_SHARE);
	     i++, rest.count--)
		chain->links[i]->is_shown = true;

	for (const struct link *link = root; link; link = next_in_order(link))
		if (link->is_shown)
			on_row(userdata,
			       &(struct chain_row){
				       link->track->info, link->depth, link->total, root->total,
				       own_time_label(*link, link->total / LEAST_SHARE)});
		else
			rest.ns += link->total;
	return rest;
}

static void link_free(void *link)
{
	whereabouts_free(((struct link *)link)->whereabouts);
	free(link);
}

int list_chain(const struct timeline *timeline, struct track *track, uint64_t since, uint64_t until,
	       size_t limit, chain_row_fn on_row, void *userdata, struct chain_rest *ret_rest)
{
	struct chain chain = {};
	int r = add_link(&chain, &(struct link){.track = track})
			?: path_walk(timeline, track, since, until, SIZE_MAX,
				     &(struct path_visitor){on_step, on_waker, &chain});

	if (r >= 0)
		*ret_rest = list_links(&chain, limit, on_row, userdata);
	tdestroy(chain.tree, link_free);
	free(chain.links);
	return r < 0 ? log_no_memory() : 0;
}

static void add_table_row(void *table, const struct chain_row *row)
{
	table_add_duration(table, row->ns);
	table_add(table, "%s", format_share(row->ns, row->whole).text);
	table_add(table, "%*s%s", 2 * (int)MIN(row->depth, MAX_INDENT), "",
		  thread_label(row->thread).text);
	table_add(table, "%s", row->own_time.text);
}

int print_chain(const struct timeline *timeline, struct track *track, uint64_t since,
		uint64_t until, size_t limit)
{
	struct table table = table_new(">TOTAL|>SHARE|THREAD|ITS OWN TIME");
	struct chain_rest rest = {};
	int r = list_chain(timeline, track, since, until, limit, add_table_row, &table, &rest);

	r = table_finish(&table, stdout) ?: r;
	if (rest.ns > 0)
		printf("and %s more with %s, which '--limit all' shows\n",
		       format_count(rest.count).text, format_duration(rest.ns).text);
	return r;
}
