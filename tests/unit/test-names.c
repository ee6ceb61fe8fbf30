/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "analysis/label.h"
#include "analysis/selector.h"
#include "daemon/capture/pod-names.h"
#include "tests/unit/unit.h"

#define ID "3f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708"
#define UID "0b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1e"
#define POD_SLICE \
	"/kubepods.slice/kubepods-burstable.slice/" \
	"kubepods-burstable-pod0b5c7d2e_41aa_4c3f_9e1d_6f7a8b9c0d1e.slice"

static struct thread_info *thread_in(const char *path, const char *pod)
{
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup = cgroup_info_new(1, path, strlen(path), pod);

	return thread_info_new(&(struct thread_identity){.tid = 7, .pid = 5, .cgroup = cgroup},
			       "a-long-name-is-", "process");
}

TEST(cgroups_read_as_people_know_them)
{
	static const char *const cases[][3] = {
		{"/", NULL, "/"},
		{"/batch/job", NULL, "/batch/job"},
		{"/system.slice/nginx.service", NULL, "nginx.service"},
		{"/system.slice/systemd-udevd.service/udev", NULL, "systemd-udevd.service/udev"},
		{"/user.slice/user-1000.slice/user@1000.service/app.slice/editor.scope", NULL,
		 "editor.scope"},
		{"/machine.slice", NULL, "machine.slice"},
		{"/system.slice/docker-" ID ".scope", NULL, "docker:3f2a1b4c5d6e"},
		{"/docker/" ID "/init.scope", NULL, "docker:3f2a1b4c5d6e/init.scope"},
		{"/machine.slice/libpod-" ID ".scope/container", NULL, "podman:3f2a1b4c5d6e"},
		{"/system.slice/cri-containerd-" ID ".scope", NULL, "containerd:3f2a1b4c5d6e"},
		{POD_SLICE "/cri-containerd-" ID ".scope", "shop/web-0", "shop/web-0:3f2a1b4c5d6e"},
		{POD_SLICE, "shop/web-0", "shop/web-0"},
		{"/kubepods/besteffort/pod" UID "/" ID, NULL, "pod-0b5c7d2e:3f2a1b4c5d6e"},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(thread_info_unref)
		struct thread_info *thread = thread_in(cases[i][0], cases[i][1]);
		struct label label = cgroup_label(thread->id.cgroup);

		ck_assert_str_eq(label.text, cases[i][2]);
	}
}

TEST(selectors)
{
	static const struct {
		const char *path, *text;
		enum criterion_kind kind;
		bool matches;
	} cases[] = {
		{"/a/b", "/a", BY_CGROUP, true},
		{"/ab", "/a", BY_CGROUP, false},
		{"/a", "/a/b", BY_CGROUP, false},
		{"/a/b", "/", BY_CGROUP, true},
		{"/a/b/c", "/sys/fs/cgroup/a/b/", BY_CGROUP, true},
		{"/a/bx/c", "*/b?", BY_CGROUP, true},
		{"/a/b", "a", BY_CGROUP, true},
		{POD_SLICE, "shop/web-*", BY_CGROUP, true},
		{POD_SLICE, "/shop/web-*", BY_CGROUP, false},
		{"/a", "/sys/fs/cgroup", BY_CGROUP, true},
		{"/system.slice/nginx.service/worker", "nginx", BY_UNIT, true},
		{"/system.slice/nginx-exporter.service", "nginx", BY_UNIT, false},
		{"/system.slice/getty@tty1.service", "getty@*", BY_UNIT, true},
		{"/system.slice/a\\x2db.service", "a\\x2db.service", BY_UNIT, true},
		{"/system.slice/a.service", "system.slice", BY_UNIT, true},
		{POD_SLICE, "web-0", BY_POD, true},
		{POD_SLICE, "shop/web-*", BY_POD, true},
		{POD_SLICE, UID, BY_POD, true},
		{POD_SLICE, "web", BY_POD, false},
		{"/", "a-long-name-is-cut", BY_COMM, true},
		{"/", "a-*", BY_COMM, true},
		{"/", "a", BY_COMM, false},
		{"/", "7", BY_TID, true},
		{"/", "7", BY_PID, false},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(thread_info_unref)
		struct thread_info *thread = thread_in(cases[i].path, "shop/web-0");
		CLEANUP(selector_done) struct selector selector = {};

		ck_ok(selector_add(&selector, cases[i].kind, cases[i].text));
		ck_assert_msg(selector_matches(&selector, thread) == cases[i].matches, "%s",
			      cases[i].text);
		/* Another of the same kind widens it, and one of another kind narrows it. */
		ck_ok(selector_add(&selector, BY_PID, "6"));
		ck_assert(!selector_matches(&selector, thread));
		ck_ok(selector_add(&selector, BY_PID, "5"));
		ck_assert(selector_matches(&selector, thread) ==
			  (cases[i].matches || cases[i].kind == BY_PID));
	}
}

TEST(pods_are_named_as_their_log_folders_come_and_go)
{
	struct pod_names *names = NULL;
	char folder[256];

	make_file("", "old_pod_11111111111111111111111111111111/0.log");
	ck_ok(pod_names_new(scratch_directory(), &names));
	ck_assert_pstr_eq(
		pod_name_for_cgroup(names, "/kubepods/pod11111111111111111111111111111111/" ID),
		"old/pod");
	ck_assert_pstr_eq(pod_name_for_cgroup(names, POD_SLICE), NULL);

	snprintf(folder, sizeof(folder), "%s/shop_web-0_" UID, scratch_directory());
	ck_ok(mkdir(folder, 0700));
	ck_assert_pstr_eq(pod_name_for_cgroup(names, POD_SLICE "/crio-" ID ".scope"), "shop/web-0");
	ck_assert_pstr_eq(pod_name_for_cgroup(names, "/system.slice/podman.service"), NULL);
	ck_ok(rmdir(folder));
	ck_assert_pstr_eq(pod_name_for_cgroup(names, POD_SLICE), NULL);
	pod_names_free(names);
}
