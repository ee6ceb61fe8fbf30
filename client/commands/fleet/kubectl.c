/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/kubectl.h"

#include <string.h>

#include "base/log.h"
#include "client/commands/fleet/protocol.h"
#include "client/input/host-list.h"

/* As in the chart. */
#define POD_SELECTOR "app.kubernetes.io/name=tracerd"
#define CONTAINER "tracerd"

static const char line_for_each_pod[] =
	"jsonpath={range .items[*]}{.spec.nodeName} {.metadata.namespace} {.metadata.name} "
	"{.status.phase}{.metadata.deletionTimestamp}{\"\\n\"}{end}";

struct listing {
	json_object *pods;
	char namespace[256];
	size_t n_unscheduled;
};

static int take_line(struct listing *listing, char *line)
{
	const char *node = strsep(&line, " "), *namespace = strsep(&line, " "),
		   *name = strsep(&line, " ");
	json_object *pod;

	if (!line || (*node && !host_name_is_safe(node)) || !host_name_is_safe(namespace) ||
	    !host_name_is_safe(name))
		return log_error(EBADMSG, "--kubectl: its answer is not a list of pods.");
	if (*listing->namespace && strcmp(namespace, listing->namespace) != 0)
		return log_error(ENOTUNIQ,
				 "tracerd has pods in both %s and %s. Choose one, as in "
				 "--kubectl='kubectl -n %s'.",
				 listing->namespace, namespace, namespace);
	snprintf(listing->namespace, sizeof(listing->namespace), "%s", namespace);
	listing->n_unscheduled += !*node;
	/* While one pod replaces another, only one is running and not being deleted. */
	if (!*node ||
	    (json_get(listing->pods, node, json_type_object) && strcmp(line, "Running") != 0))
		return 0;
	pod = json_object_new_object();
	json_set_text(pod, "namespace", namespace);
	json_set_text(pod, "name", name);
	json_set(listing->pods, node, pod);
	return json_object_object_length(listing->pods) > MAX_HOSTS
		       ? log_error(E2BIG, "--kubectl: more than %s nodes.",
				   format_count(MAX_HOSTS).text)
		       : 0;
}

static int log_refusal(const struct remote_options *options, const char *errors, bool everywhere)
{
	size_t length = strlen(errors);
	const char *last;

	while (length > 0 && errors[length - 1] == '\n')
		length--;
	last = memrchr(errors, '\n', length);
	last = last ? last + 1 : errors;
	return log_error(EREMOTEIO, "%s cannot list pods%s: %.*s", options->command[0],
			 everywhere ? " in other namespaces, and its own has none of tracerd's"
				    : "",
			 (int)(errors + length - last), last);
}

static int list_pods(const struct remote_options *options, bool everywhere, struct listing *listing)
{
	const char *const arguments[] = {"get",
					 "pods",
					 "--selector",
					 POD_SELECTOR,
					 "--output",
					 line_for_each_pod,
					 everywhere ? "--all-namespaces" : NULL,
					 NULL};
	CLEANUP(remote_free) struct remote *kubectl = NULL;
	int r = remote_start(options, arguments, &kubectl);
	char *line;

	if (r < 0)
		return log_error(r, "Cannot run %s: %m.", options->command[0]);
	while ((r = remote_read_line(kubectl, &line)) >= 0)
		if (take_line(listing, line) < 0)
			return -EBADMSG;
	if (r != -EPIPE)
		return log_error(r, "%s did not list the pods: %m. --timeout allows more.",
				 options->command[0]);
	return remote_end(kubectl, true) != 0
		       ? log_refusal(options, remote_errors(kubectl), everywhere)
		       : 0;
}

/* Its own namespace comes first, since a user may have no right to list the others. */
int kubectl_find_pods(struct remote_options *options)
{
	struct listing listing = {options->pods = json_object_new_object()};
	int r = listing.pods ? list_pods(options, false, &listing) : log_no_memory();

	if (r >= 0 && !*listing.namespace)
		r = list_pods(options, true, &listing);
	if (r < 0)
		return r;
	if (listing.n_unscheduled > 0)
		log_warning(0, "The cluster has found no room for %s of tracerd.",
			    format_counted(listing.n_unscheduled, "pod").text);
	if (json_object_object_length(listing.pods) == 0)
		return log_error(ENOENT, "No node has a pod with the label " POD_SELECTOR
					 ". Is the chart installed in this cluster?");
	return 0;
}

int kubectl_exec_agent(const struct remote_options *options, const char *node, struct remote **ret)
{
	const json_object *pod = json_get(options->pods, node, json_type_object);
	const char *const arguments[] = {"exec",
					 "--stdin",
					 "--namespace",
					 json_get_text(pod, "namespace"),
					 "--container",
					 CONTAINER,
					 json_get_text(pod, "name"),
					 "--",
					 options->tracectl,
					 "fleet",
					 AGENT_ACTION,
					 NULL};

	return pod ? remote_start(options, arguments, ret) : ERROR_NO_POD;
}
