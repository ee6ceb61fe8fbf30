/* SPDX-License-Identifier: MIT */

/* What the daemon does with a program's words, and how much it lets a user have. */

#include "base/clock.h"
#include "base/units.h"
#include "daemon/apps/quota.h"
#include "model/app-data.h"
#include "tests/unit/unit.h"
#include "tracer/draft.h"

TEST(a_damaged_record_is_refused_or_stays_within_its_words)
{
	const struct tracer_argument arguments[] = {tracer_string_("path", "/some/long/path/name"),
						    tracer_real_("r", 1),
						    tracer_bool_("a_long_argument_name", true),
						    {}};
	uint64_t original[MAX_RECORD_LENGTH] = {};
	size_t length = put_record(
		original,
		&(struct draft){
			draft_header(TRACER_ASYNC_BEGIN, 3, 99), 5, 6, {"name", 4}, arguments});
	CLEANUP(free) uint64_t *words = malloc(length * WORD_SIZE);
	struct app_record record;
	int refused = 0;

	ck_assert_int_eq(app_record_parse(original, length, &record), (int)length);
	ck_assert(record.category == 3 && record.tid == 99 && record.id == 6 &&
		  record.n_arguments == 3);
	ck_assert_int_eq(app_record_parse(original, length - 1, &record), -EBADMSG);
	for (int round = 0; words && round < 100000; round++) {
		struct app_data *data;

		memcpy(words, original, length * WORD_SIZE);
		for (unsigned flips = 1 + random_below(3); flips > 0; flips--)
			words[random_below(length)] ^= UINT64_C(1) << random_below(64);
		if (app_record_parse(words, length, &record) < 0) {
			refused++;
			continue;
		}
		data = app_data_new(fxt_text("c"), record.name, 0, record.arguments,
				    record.n_arguments);
		if (!data || data->size > 4 * MAX_RECORD_SIZE ||
		    !utf8_is_valid(data->name.text, data->name.size))
			ck_abort();
		app_data_unref(data);
	}
	ck_assert_int_gt(refused, 5000);
}

TEST(each_user_has_a_share_and_all_together_four)
{
	struct quotas quotas = {.limits = {1000, MIB}};
	struct quota *users[SHARES + 1];

	quotas_refresh(&quotas, NS_PER_SEC);
	for (uid_t uid = 0; uid <= SHARES; uid++) {
		users[uid] = quotas_get(&quotas, uid, NS_PER_SEC);
		users[uid]->n_connections = 1;
		ck_assert(!quota_hold(users[uid], 1001));
		ck_assert(quota_hold(users[uid], 1000) == (uid < SHARES));
	}
	users[0]->memory -= 1000;
	quotas_refresh(&quotas, NS_PER_SEC);
	ck_assert(quota_hold(users[SHARES], 1000));

	for (int i = 0; i < 100; i++)
		quota_charge(users[0], MIB);
	ck_assert(!quota_may_work(users[0]) && quota_may_work(users[1]));
	quotas_refresh(&quotas, 2 * NS_PER_SEC);
	ck_assert(!quota_may_work(users[0]));
	quotas_refresh(&quotas, 2 * NS_PER_SEC + NS_PER_MS);
	ck_assert(quota_may_work(users[0]));
	quotas_done(&quotas);
}
