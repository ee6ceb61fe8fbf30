/* SPDX-License-Identifier: MIT */

#include "base/log.h"
#include "client/input/daemon-link.h"
#include "client/options/command.h"
#include "client/output/table.h"
#include "control/protocol.h"

static void add_source(struct table *table, const json_object *category)
{
	const json_object *pids = json_get(category, "pids", json_type_array);
	uint64_t programs = json_get_number(category, "programs");

	if (programs == 0)
		table_add(table, "the kernel");
	else if (programs == 1)
		table_add(table, "pid %s", json_text_at(pids, 0));
	else
		table_add(table, "%s programs, among them pid %s", format_count(programs).text,
			  json_text_at(pids, 0));
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	const json_object *list;
	struct table table;

	if (parse_plain(invocation, 0) < 0)
		return EXIT_USAGE;
	if (daemon_call(invocation->socket, INTERFACE ".ListCategories", &reply) < 0)
		return EXIT_FAILURE;
	if (!json_get_bool(reply, "complete"))
		log_warning(0, "There are more categories than these.");
	if (invocation->json) {
		print_json(reply);
		return EXIT_SUCCESS;
	}
	list = json_get(reply, "categories", json_type_array);
	table = table_new("CATEGORY|RECORDED|FROM");
	for (size_t i = 0; i < json_length(list); i++) {
		const json_object *category = json_object_array_get_idx(list, i);

		table_add(&table, "%s", json_get_text(category, "name") ?: "");
		table_add(&table, "%s", json_get_bool(category, "recorded") ? "yes" : "no");
		add_source(&table, category);
	}
	return table_finish(&table, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command categories_command = {
	.name = "categories",
	.summary = "List what can be recorded, from the kernel and from running programs",
	.arguments = "[OPTION...]",
	.help = "A program's category is listed once the program has come to one of its "
		"events.\n\n",
	.run = run,
};
