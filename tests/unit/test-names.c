/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "analysis/label.h"
#include "analysis/selector.h"
#include "daemon/capture/pod-names.h"
#include "tests/unit/unit.h"

#define ID "3f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708"
#define OTHER_ID "9e8d7c6b5a49382716051f2e3d4c5b6a9e8d7c6b5a49382716051f2e3d4c5b6a"
#define UID "0b5c7d2e-41aa-4c3f-9e1d-6f7a8b9c0d1e"
#define POD_SLICE \
	"/kubepods.slice/kubepods-burstable.slice/" \
	"kubepods-burstable-pod0b5c7d2e_41aa_4c3f_9e1d_6f7a8b9c0d1e.slice"

static struct thread_info *thread_in(const char *path, const char *pod, const char *container)
{
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup =
		cgroup_info_new(1, path, strlen(path), &(struct cgroup_names){pod, container});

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
		{"/lxc.payload.web1/system.slice/nginx.service", NULL, "lxc:web1/nginx.service"},
		{"/lxc.payload.web1", NULL, "lxc:web1"},
		{"/lxc.payload.web1/batch", NULL, "lxc:web1/batch"},
		{"/lxc.monitor.web1", NULL, "/lxc.monitor.web1"},
		{"/lxc/101/ns/system.slice/nginx.service", NULL, "lxc:101/nginx.service"},
		{"/lxc/101/ns", NULL, "lxc:101"},
		{"/lxc/old/init.scope", NULL, "lxc:old/init.scope"},
		{"/lxc.payload.a/lxc.payload.b/init.scope", NULL, "lxc:a/lxc:b/init.scope"},
		{"/lxc.payload.ci/system.slice/docker-" ID ".scope", NULL,
		 "lxc:ci/docker:3f2a1b4c5d6e"},
		{"/machine.slice/systemd-nspawn@db.service/payload/system.slice/nginx.service",
		 NULL, "nspawn:db/nginx.service"},
		{"/machine.slice/systemd-nspawn@db.service/supervisor", NULL,
		 "systemd-nspawn@db.service/supervisor"},
		{"/machine.slice/machine-db\\x2d1.scope/payload", NULL, "nspawn:db-1"},
		{"/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID
		 ".scope/container",
		 NULL, "podman:3f2a1b4c5d6e"},
		{"/machine.slice/machine-libpod_pod_" OTHER_ID ".slice", NULL,
		 "podman-pod:9e8d7c6b5a49"},
		{"/libpod_parent/" OTHER_ID "/libpod-" ID, NULL, "podman:3f2a1b4c5d6e"},
		{"/system.slice/web.service/libpod-payload-" ID, NULL,
		 "web.service/podman:3f2a1b4c5d6e"},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(thread_info_unref)
		struct thread_info *thread = thread_in(cases[i][0], cases[i][1], NULL);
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
		{POD_SLICE "/crio-" ID ".scope", "nginx", BY_CONTAINER, true},
		{POD_SLICE "/crio-" ID ".scope", "shop/web-*:nginx", BY_CONTAINER, true},
		{POD_SLICE "/crio-" ID ".scope", "shop*", BY_CONTAINER, false},
		{POD_SLICE "/crio-" ID ".scope", "3f2a1b4c5d6e", BY_CONTAINER, true},
		{POD_SLICE "/crio-" ID ".scope", "shop/web-0:3f2a1b4c5d6e", BY_CGROUP, true},
		{POD_SLICE "/crio-" ID ".scope", "shop/web-0:nginx", BY_CGROUP, true},
		{"/docker/" ID, "docker:3f2a1b4c5d6e", BY_CONTAINER, true},
		{"/docker/" ID, ID, BY_CONTAINER, true},
		{"/docker/" ID, "containerd://" ID, BY_CONTAINER, true},
		{"/docker/" ID "/init.scope", "docker:3f2a1b4c5d6e/init.scope", BY_CONTAINER, true},
		{"/docker/" ID "/init.scope", "docker:3f2a1b4c5d6e", BY_UNIT, true},
		{"/docker/" ID "/a", "docker:3f2a1b4c5d6e/b", BY_CGROUP, false},
		{"/docker/" ID, "3f2a1b4c5d6e", BY_CGROUP, true},
		{"/docker/" ID, "9e8d7c6b5a49", BY_CGROUP, false},
		{"/docker/" ID, "3f2a", BY_CONTAINER, false},
		{"/libpod_parent/" OTHER_ID "/libpod-" ID, "9e8d7c6b5a49", BY_CONTAINER, false},
		{"/lxc.payload.web1/system.slice/nginx.service", "web1", BY_CONTAINER, true},
		{"/lxc.payload.web1/system.slice/nginx.service", "lxc:web*", BY_CONTAINER, true},
		{"/lxc.payload.web1/system.slice/nginx.service", "nginx.service", BY_CGROUP, false},
		{"/lxc.payload.web12", "web1", BY_CONTAINER, false},
		{"/system.slice/web.service/libpod-payload-" ID, "web", BY_UNIT, true},
		{POD_SLICE, "shop", BY_NAMESPACE, true},
		{POD_SLICE, "sho", BY_NAMESPACE, false},
		{"/", "*", BY_NAMESPACE, false},
		{"/", "a-long-name-is-cut", BY_COMM, true},
		{"/", "a-*", BY_COMM, true},
		{"/", "a", BY_COMM, false},
		{"/", "7", BY_TID, true},
		{"/", "7", BY_PID, false},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		bool is_pod = strstr(cases[i].path, "kubepods");
		CLEANUP(thread_info_unref)
		struct thread_info *thread =
			thread_in(cases[i].path, is_pod ? "shop/web-0" : NULL, "nginx");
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

TEST(cgroups_add_up_by_unit_and_by_workload)
{
	static const struct {
		cgroup_label_fn label;
		const char *path, *pod, *expected;
	} cases[] = {
		{unit_label, "/system.slice/systemd-udevd.service/udev", NULL,
		 "systemd-udevd.service"},
		{unit_label, "/system.slice/web.service/libpod-payload-" ID, NULL, "web.service"},
		{unit_label, "/docker/" ID "/init.scope", NULL, "docker:3f2a1b4c5d6e"},
		{unit_label, "/lxc/101/ns/system.slice/a.service/b", NULL, "lxc:101/a.service"},
		{unit_label, "/web.service/libpod-payload-" ID "/init.scope", NULL, "web.service"},
		{workload_label, POD_SLICE,
		 "a/the-name-of-a-deployment-can-be-far-too-long-to-fit-7d4b9cx2k9p",
		 "a/the-name-of-a-deployment-can-be-far-too-long-to-fit"},
		{unit_label, "/batch", NULL, ""},
		{pod_label, POD_SLICE, NULL, "pod-0b5c7d2e"},
		{namespace_label, POD_SLICE, "shop/web-0", "shop"},
		{workload_label, POD_SLICE, "shop/web-7d4b9c8f6d-x2k9p", "shop/web"},
		{workload_label, POD_SLICE, "shop/db-12", "shop/db"},
		{workload_label, POD_SLICE, "shop/agent-v2-x2k9p", "shop/agent-v2"},
		{workload_label, POD_SLICE, "shop/backup-29123456-x2k9p", "shop/backup"},
		{workload_label, POD_SLICE, "shop-1/front-proxy", "shop-1/front-proxy"},
		{workload_label, POD_SLICE, "shop-1/web", "shop-1/web"},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(thread_info_unref)
		struct thread_info *thread = thread_in(cases[i].path, cases[i].pod, NULL);
		struct label label = cases[i].label(thread->id.cgroup);

		ck_assert_str_eq(label.text, cases[i].expected);
	}
}

#define LINK "containers/web-0_shop_nginx-" ID ".log"

static struct pod_names *follow_logs(void)
{
	struct pod_names *names = NULL;

	ck_ok(chdir(scratch_directory()));
	ck_ok(pod_names_new("pods", "containers", &names));
	return names;
}

static void check_names(struct pod_names *names, const char *path, const char *pod,
			const char *container)
{
	struct cgroup_names found = pod_names_find(names, path);

	ck_assert_pstr_eq(found.pod, pod);
	ck_assert_pstr_eq(found.container, container);
}

TEST(pods_and_containers_are_named_as_their_logs_come_and_go)
{
	struct pod_names *names = follow_logs();

	make_file("", "pods/old_pod_11111111111111111111111111111111/0.log");
	make_file("", "containers/no-link.log");
	check_names(names, "/kubepods/pod11111111111111111111111111111111/" ID, "old/pod", NULL);
	check_names(names, POD_SLICE, NULL, NULL);
	ck_assert(pod_names_take_news(names) && !pod_names_take_news(names));

	ck_ok(mkdir("pods/shop_web-0_" UID, 0700));
	check_names(names, POD_SLICE "/crio-" ID ".scope", "shop/web-0", NULL);
	ck_ok(symlink("/var/log/pods/shop_web-0_" UID "/nginx/0.log", LINK));
	check_names(names, POD_SLICE "/crio-" ID ".scope", "shop/web-0", "nginx");
	check_names(names, POD_SLICE "/crio-" OTHER_ID ".scope", "shop/web-0", NULL);
	check_names(names, "/system.slice/podman.service", NULL, NULL);

	/* The link alone names both. */
	ck_ok(rmdir("pods/shop_web-0_" UID));
	check_names(names, POD_SLICE, "shop/web-0", NULL);
	ck_ok(unlink(LINK));
	check_names(names, POD_SLICE "/crio-" ID ".scope", NULL, NULL);
	ck_assert_ptr_null(pod_names_problem(names));
	pod_names_free(names);
}

TEST(missing_logs_are_a_problem_only_where_there_are_pods)
{
	struct pod_names *names = follow_logs();

	check_names(names, "/system.slice/a.service", NULL, NULL);
	ck_assert(!pod_names_take_news(names) && !pod_names_problem(names));
	check_names(names, POD_SLICE, NULL, NULL);
	ck_assert_ptr_nonnull(strstr(pod_names_problem(names), "Pods and containers"));
	pod_names_free(names);
}
