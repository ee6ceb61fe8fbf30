/* SPDX-License-Identifier: MIT */

#include "fxt/providers.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_MEMORY ((size_t)256 << 20)
#define MIN_STRINGS 256

static bool reserve(struct providers *providers, size_t size)
{
	if (size > MAX_MEMORY - providers->memory)
		return false;
	providers->memory += size;
	return true;
}

static void forget_string(struct providers *providers, struct table_string *string)
{
	if (providers->copies_text) {
		free((char *)string->text);
		providers->memory -= string->size;
	}
	*string = (struct table_string){};
}

static void empty(struct providers *providers, struct provider *provider)
{
	for (uint32_t i = 0; i < provider->n_strings; i++)
		forget_string(providers, &provider->strings[i]);
	providers->memory -= provider->n_strings * sizeof(*provider->strings);
	free(provider->strings);
	*provider = (struct provider){
		.id = provider->id, .ticks_per_second = NANOSECOND_TICKS, .next = provider->next};
}

int providers_select(struct providers *providers, uint32_t id, bool forget)
{
	struct provider **link = &providers->buckets[id % PROVIDER_BUCKETS];

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	if (!*link) {
		if (!reserve(providers, sizeof(**link)))
			return -E2BIG;
		*link = calloc(1, sizeof(**link));
		if (!*link)
			return -ENOMEM;
		(*link)->id = id;
		forget = true;
	}
	if (forget)
		empty(providers, *link);
	providers->current = *link;
	return 0;
}

static int make_room(struct providers *providers, uint16_t index)
{
	struct provider *provider = providers->current;
	uint32_t count = MIN_STRINGS;
	struct table_string *strings;
	size_t growth;

	while (count <= index)
		count *= 2;
	growth = (count - provider->n_strings) * sizeof(*strings);
	if (!reserve(providers, growth))
		return -E2BIG;
	strings = realloc(provider->strings, count * sizeof(*strings));
	if (!strings)
		return -ENOMEM;
	memset(strings + provider->n_strings, 0, growth);
	provider->strings = strings;
	provider->n_strings = count;
	return 0;
}

int providers_define_string(struct providers *providers, uint16_t index, const char *text,
			    uint32_t size)
{
	int r = index < providers->current->n_strings ? 0 : make_room(providers, index);

	if (r < 0)
		return r;
	forget_string(providers, &providers->current->strings[index]);
	if (providers->copies_text) {
		char *copy;

		if (!reserve(providers, size))
			return -E2BIG;
		copy = malloc(size + 1);
		if (!copy)
			return -ENOMEM;
		text = memcpy(copy, text, size);
	}
	providers->current->strings[index] = (struct table_string){text, size};
	return 0;
}

void providers_done(struct providers *providers)
{
	for (size_t i = 0; i < PROVIDER_BUCKETS; i++)
		for (struct provider *provider = providers->buckets[i], *next; provider;
		     provider = next) {
			next = provider->next;
			empty(providers, provider);
			free(provider);
		}
}
