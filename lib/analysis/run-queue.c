/* SPDX-License-Identifier: MIT */

#include "analysis/run-queue.h"

#include <errno.h>
#include <string.h>

#include "analysis/wait-group.h"
#include "model/cgroup-path.h"
#include "model/event.h"

#define MIN_SLICES 16
/* Past this, a wait keeps its causes but forgets its first culprits. */
#define MAX_SLICES 16384
#define MAX_CHARGES 32

struct throttle {
	struct throttle *next;
	struct cgroup_info *cgroup;
	uint64_t last_heard;
};

static bool holds_back(const struct throttle *throttle, const struct wait_group *group)
{
	return group->policy == POLICY_FAIR &&
	       cgroup_is_within(group->cgroup->path, throttle->cgroup->path);
}

/* Also notes by whose quota. */
static bool is_throttled(const struct run_queue *queue, struct wait_group *group)
{
	for (struct throttle *throttle = queue->throttles; throttle; throttle = throttle->next)
		if (holds_back(throttle, group)) {
			cgroup_learn_names_below(&throttle->cgroup, group->cgroup->info);
			cgroup_info_unref(group->quota);
			group->quota = cgroup_info_ref(throttle->cgroup);
			return true;
		}
	return false;
}

static void settle_as_throttled(struct wait_group *group, uint64_t time)
{
	struct stretch *stretches = group->throttled;

	if (group->n_stretches == 0 || stretches[group->n_stretches - 1].end != group->settled) {
		if (group->n_stretches == MAX_STRETCHES) {
			group->stretches_since = stretches[0].end;
			memmove(stretches, stretches + 1,
				--group->n_stretches * sizeof(*stretches));
		}
		stretches[group->n_stretches++].start = group->settled;
	}
	stretches[group->n_stretches - 1].end = time;
	group->grown |= 1U << CAUSE_THROTTLED;
	group->causes[CAUSE_THROTTLED] += time - group->settled;
	group->settled = time;
}

static inline enum cause cause_of_holder(const struct actor *holder)
{
	return !holder                     ? CAUSE_IDLE
	       : holder->interrupt         ? CAUSE_IRQ
	       : holder->kernel            ? CAUSE_KERNEL
	       : holder->cgroup_number > 0 ? CAUSE_NEIGHBOUR
					   : CAUSE_UNKNOWN;
}

static inline enum cause cause_for(const struct wait_group *group, const struct slice *slice)
{
	if (slice->cause != CAUSE_NEIGHBOUR)
		return slice->cause;
	return group->number == 0               ? CAUSE_UNKNOWN
	       : group->number == slice->cgroup ? CAUSE_OWN
						: CAUSE_NEIGHBOUR;
}

/* How many of the group's waiters an observer has selected, or else of one alone. */
static inline int64_t count_victims(const struct wait_group *group, const struct actor *only,
				    size_t observer)
{
	return only ? only->views[observer].selected : group->n_selected[observer];
}

static void tell_blame(const struct wait_group *group, const struct actor *only,
		       const struct actor *holder, enum cause cause, int64_t ns)
{
	for (size_t i = 0; i < group->registry->n_observers; i++) {
		const struct observer *observer = &group->registry->observers[i];

		if (observer->on_blame && count_victims(group, only, i) > 0)
			observer->on_blame(observer->userdata, holder, cause,
					   ns * count_victims(group, only, i));
	}
}

static inline void tell_charges(const struct wait_group *group, const struct actor *only,
				const struct charge *charges, size_t count)
{
	for (size_t i = 0; count > 0 && i < group->registry->n_observers; i++) {
		const struct observer *observer = &group->registry->observers[i];

		if (observer->on_neighbours && count_victims(group, only, i) > 0)
			observer->on_neighbours(observer->userdata, group->cgroup,
						count_victims(group, only, i), charges, count);
	}
}

static inline void tell_slice_blame(struct slice *slice)
{
	const struct registry *registry = slice->blame ? slice->actor->registry : NULL;

	for (size_t i = 0; registry && i < registry->n_observers; i++)
		if (registry->observers[i].on_blame)
			registry->observers[i].on_blame(registry->observers[i].userdata,
							slice->actor, slice->cause, slice->blame);
	slice->blame = 0;
}

void run_queue_tell_blame(struct run_queue *queue)
{
	for (uint32_t i = 0; i < queue->n_slices; i++)
		tell_slice_blame(&queue->slices[i]);
}

static inline void count_selected(struct wait_group *group, const struct actor *actor, int64_t sign)
{
	if (actor->n_blaming == 0)
		return;
	group->n_blaming += sign * actor->n_blaming;
	for (size_t i = 0; i < group->registry->n_observers; i++)
		group->n_selected[i] += sign * actor->views[i].selected;
}

/*
 * On an overloaded CPU every group passes every slice. So where all observers have the same
 * victims, a slice gathers its blame, and they hear of that once.
 */
static ALWAYS_INLINE void settle(const struct run_queue *queue, struct wait_group *group,
				 uint64_t time)
{
	size_t i = group->slice - MIN(group->slice, queue->n_dropped), n_charges = 0;
	bool gathers = group->n_blaming == group->n_waiters * group->registry->n_blaming;
	struct charge charges[MAX_CHARGES];

	if (unlikely(group->no_budget_until > group->settled) && time > group->settled)
		settle_as_throttled(group, MIN(time, group->no_budget_until));
	if (time <= group->settled)
		return;
	if (unlikely(queue->throttles) && is_throttled(queue, group)) {
		settle_as_throttled(group, time);
		return;
	}
	for (; group->settled < time; i++) {
		struct slice *slice = &queue->slices[i];
		uint64_t end = MIN(slice_end(queue, i), time);
		int64_t ns = (int64_t)(end - group->settled);
		enum cause cause = cause_for(group, slice);

		if (end <= group->settled)
			continue;
		group->grown |= 1U << cause;
		group->causes[cause] += ns;
		group->settled = end;
		if (group->n_blaming == 0 || cause == CAUSE_IDLE)
			continue;
		if (gathers && cause == slice->cause)
			slice->blame += ns * group->n_waiters;
		else
			tell_blame(group, NULL, slice->actor, cause, ns);
		charges[n_charges] = (struct charge){slice->cgroup, ns};
		n_charges += cause == CAUSE_NEIGHBOUR;
		if (unlikely(n_charges == MAX_CHARGES)) {
			tell_charges(group, NULL, charges, n_charges);
			n_charges = 0;
		}
	}
	tell_charges(group, NULL, charges, n_charges);
	group->slice = queue->n_dropped + i - 1;
}

static inline void drop_slices(struct run_queue *queue, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		tell_slice_blame(&queue->slices[i]);
		actor_unref(queue->slices[i].actor);
	}
	queue->n_slices -= count;
	queue->n_dropped += count;
	if (queue->n_slices > 0)
		memmove(queue->slices, queue->slices + count,
			queue->n_slices * sizeof(struct slice));
}

static bool is_needed_since(const struct run_queue *queue, uint64_t time)
{
	const struct queue_place *place;

	LIST_FOREACH(place, &queue->places, link)
		if ((place->actor->wants_culprits ? place->joined : place->group->settled) < time)
			return true;
	return false;
}

/* Drops the older half of a full log if it can or must, and otherwise grows it. */
static int make_room(struct run_queue *queue)
{
	uint32_t half = queue->n_slices / 2, capacity = MAX(2 * queue->capacity, MIN_SLICES);
	struct wait_group *group;
	struct slice *slices;

	if (half > 0 &&
	    (capacity > MAX_SLICES || !is_needed_since(queue, queue->slices[half].start))) {
		LIST_FOREACH(group, &queue->groups, link)
			settle(queue, group, queue->slices[half].start);
		drop_slices(queue, half);
		return 0;
	}
	slices = reallocarray(queue->slices, capacity, sizeof(*slices));
	if (!slices)
		return -ENOMEM;
	queue->slices = slices;
	queue->capacity = capacity;
	return 0;
}

int run_queue_hand_to(struct run_queue *queue, struct actor *actor, uint64_t time)
{
	if (queue->n_waiters == 0)
		drop_slices(queue, queue->n_slices);
	if (unlikely(queue->n_slices == queue->capacity) && make_room(queue) < 0)
		return -ENOMEM;
	queue->slices[queue->n_slices++] =
		(struct slice){time, actor_ref(actor), 0, actor ? actor->cgroup_number : 0,
			       cause_of_holder(actor)};
	return 0;
}

/* Returns whether the throttling applies to any of the queue's groups. */
static bool settle_held_back(struct run_queue *queue, const struct throttle *throttle,
			     uint64_t time)
{
	struct wait_group *group;
	bool any = false;

	LIST_FOREACH(group, &queue->groups, link)
		if (holds_back(throttle, group)) {
			settle(queue, group, time);
			any = true;
		}
	return any;
}

static void remove_throttle(struct throttle **link)
{
	struct throttle *throttle = *link;

	*link = throttle->next;
	cgroup_info_unref(throttle->cgroup);
	free(throttle);
}

static void forget_silent_throttles(struct run_queue *queue, uint64_t now)
{
	for (struct throttle **link = &queue->throttles; *link;)
		if (now - (*link)->last_heard > MAX_THROTTLE_SILENCE &&
		    !settle_held_back(queue, *link, 0))
			remove_throttle(link);
		else
			link = &(*link)->next;
}

int run_queue_throttle(struct run_queue *queue, struct cgroup_info *cgroup, uint64_t since,
		       uint64_t until, uint64_t now)
{
	struct throttle **link = &queue->throttles;

	forget_silent_throttles(queue, now);
	while (*link && strcmp((*link)->cgroup->path, cgroup->path) != 0)
		link = &(*link)->next;
	if (!*link) {
		struct throttle *throttle = malloc(sizeof(*throttle));

		if (!throttle)
			return -ENOMEM;
		*throttle = (struct throttle){.cgroup = cgroup_info_ref(cgroup)};
		settle_held_back(queue, throttle, since);
		*link = throttle;
	}
	(*link)->last_heard = now;
	if (until != UINT64_MAX) {
		settle_held_back(queue, *link, until);
		remove_throttle(link);
	}
	return 0;
}

void run_queue_unthrottle(struct run_queue *queue, const struct actor *actor, uint64_t time)
{
	for (struct throttle **link = &queue->throttles; *link;)
		if (cgroup_is_within(actor->cgroup->path, (*link)->cgroup->path)) {
			settle_held_back(queue, *link, time);
			remove_throttle(link);
		} else {
			link = &(*link)->next;
		}
}

static void set_no_budget_until(struct run_queue *queue, struct wait_group *group, uint64_t until,
				uint64_t now)
{
	settle(queue, group, now);
	group->no_budget_until = until;
}

void run_queue_hold_back(struct run_queue *queue, const struct queue_place *place, uint64_t until,
			 uint64_t now)
{
	if (place->group->policy != POLICY_FAIR)
		set_no_budget_until(queue, place->group, until, now);
}

void run_queue_note_choice(struct run_queue *queue, int16_t priority, uint64_t now)
{
	enum policy chosen = policy_of(priority);
	struct wait_group *group;

	LIST_FOREACH(group, &queue->groups, link)
		if (group->policy > chosen && group->no_budget_until <= now)
			set_no_budget_until(queue, group, UINT64_MAX, now);
		/* Real-time threads share their budget, while each deadline task has its own. */
		else if (group->policy == POLICY_REALTIME && chosen == POLICY_REALTIME)
			set_no_budget_until(queue, group, 0, now);
}

static struct wait_group *group_new(const struct registry *registry)
{
	struct wait_group *group =
		calloc(1, sizeof(*group) + registry->n_observers * sizeof(*group->n_selected) +
				  MAX_STRETCHES * sizeof(struct stretch));

	if (!group)
		return NULL;
	group->registry = registry;
	group->throttled = (struct stretch *)&group->n_selected[registry->n_observers];
	return group;
}

static inline struct wait_group **bucket_for(struct run_queue *queue, uint32_t number)
{
	return &queue->buckets[number % GROUP_BUCKETS];
}

static struct wait_group *add_group(struct run_queue *queue, const struct actor *actor,
				    enum policy policy, uint64_t time)
{
	struct wait_group *group = queue->spare_groups;

	if (unlikely(queue->throttles))
		forget_silent_throttles(queue, time);
	if (unlikely(queue->n_slices == 0) && run_queue_hand_to(queue, NULL, time) < 0)
		return NULL;
	if (likely(group))
		queue->spare_groups = group->next;
	else if (!(group = group_new(actor->registry)))
		return NULL;

	/* The totals go on from whatever they were, since only their growth counts. */
	group->cgroup = actor->cgroup;
	group->number = actor->cgroup_number;
	group->policy = policy;
	group->no_budget_until = 0;
	group->settled = time;
	group->slice = queue->n_dropped + queue->n_slices - 1;
	group->grown = group->n_stretches = 0;
	group->next = *bucket_for(queue, group->number);
	*bucket_for(queue, group->number) = group;
	LIST_INSERT_HEAD(&queue->groups, group, link);
	return group;
}

int run_queue_join(struct run_queue *queue, struct queue_place *place, const struct actor *actor,
		   int16_t priority, uint64_t time)
{
	enum policy policy = policy_of(priority);
	struct wait_group *group =
		likely(policy == POLICY_FAIR) ? *bucket_for(queue, actor->cgroup_number) : NULL;

	while (group && (group->number != actor->cgroup_number || group->policy != POLICY_FAIR))
		group = group->next;
	if (group)
		settle(queue, group, time);
	else if (!(group = add_group(queue, actor, policy, time)))
		return -ENOMEM;

	place->group = group;
	place->actor = actor;
	place->joined = place->collected_until = time;
	/* One at a time, since a wider load would stall on the total that has just been stored. */
	for (size_t i = 0; i < N_CAUSES; i++)
		place->collected[i] = ((const volatile uint64_t *)group->causes)[i];
	LIST_INSERT_HEAD(&queue->places, place, link);
	group->n_waiters++;
	count_selected(group, actor, 1);
	queue->n_waiters++;
	queue->n_realtime += policy != POLICY_FAIR;
	return 0;
}

/* The group has been settled past the end of this one wait. */
static void take_back(const struct run_queue *queue, const struct queue_place *place,
		      uint64_t since, uint64_t causes[static N_CAUSES])
{
	const struct wait_group *group = place->group;

	for (size_t i = queue->n_slices; i-- > 0 && slice_end(queue, i) > since;) {
		struct slice *slice = &queue->slices[i];
		uint64_t start = MAX(slice->start, since),
			 end = MAX(MIN(slice_end(queue, i), group->settled), start);
		uint64_t ns = unthrottled_part(group, start, end);
		enum cause cause = cause_for(group, slice);

		if (group->grown & 1U << CAUSE_THROTTLED)
			causes[CAUSE_THROTTLED] -= MIN(causes[CAUSE_THROTTLED], end - start - ns);
		ns = group->grown & 1U << cause ? MIN(causes[cause], ns) : 0;
		if (ns == 0)
			continue;
		causes[cause] -= ns;
		tell_slice_blame(slice);
		if (cause != CAUSE_IDLE)
			tell_blame(group, place->actor, slice->actor, cause, -(int64_t)ns);
		tell_charges(group, place->actor, &(struct charge){slice->cgroup, -(int64_t)ns},
			     cause == CAUSE_NEIGHBOUR);
	}
}

uint64_t run_queue_idle_time(struct run_queue *queue, const struct queue_place *place, uint64_t now)
{
	settle(queue, place->group, now);
	return place->group->causes[CAUSE_IDLE] - place->collected[CAUSE_IDLE];
}

unsigned run_queue_collect(struct run_queue *queue, struct queue_place *place, uint64_t time,
			   uint64_t ret[static N_CAUSES])
{
	struct wait_group *group = place->group;
	bool has_any = time > place->collected_until;

	settle(queue, group, time);
	for (unsigned left = group->grown; left; left &= left - 1) {
		unsigned i = __builtin_ctz(left);

		ret[i] = group->causes[i] - place->collected[i];
		place->collected[i] = group->causes[i];
	}
	place->collected_until = MAX(place->collected_until, time);
	if (unlikely(time < group->settled))
		take_back(queue, place, place->collected_until, ret);
	return has_any ? group->grown : 0;
}

struct cgroup_info *run_queue_quota(const struct queue_place *place)
{
	return place->group->policy == POLICY_FAIR ? place->group->quota : NULL;
}

void run_queue_leave(struct run_queue *queue, struct queue_place *place)
{
	struct wait_group *group = TAKE(place->group), **link = bucket_for(queue, group->number);

	LIST_REMOVE(place, link);
	queue->n_waiters--;
	queue->n_realtime -= group->policy != POLICY_FAIR;
	count_selected(group, place->actor, -1);
	if (--group->n_waiters > 0)
		return;
	while (*link != group)
		link = &(*link)->next;
	*link = group->next;
	LIST_REMOVE(group, link);
	group->next = queue->spare_groups;
	queue->spare_groups = group;
}

void run_queue_done(struct run_queue *queue)
{
	drop_slices(queue, queue->n_slices);
	free(queue->slices);
	while (queue->throttles)
		remove_throttle(&queue->throttles);
	while (queue->spare_groups) {
		struct wait_group *group = queue->spare_groups;

		queue->spare_groups = group->next;
		cgroup_info_unref(group->quota);
		free(group);
	}
	*queue = (struct run_queue){};
}
