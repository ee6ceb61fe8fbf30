/* SPDX-License-Identifier: MIT */

#include "client/input/private-daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-id128.h>

#include "base/log.h"
#include "base/process.h"
#include "client/input/daemon-link.h"
#include "control/protocol.h"

/* The socket has a name only for this moment, so nobody else can use it and nothing is left. */
static int make_connection(int *ret_listener)
{
	char directory[] = "/tmp/tracectl-XXXXXX", path[sizeof(directory) + 16];
	int listener, fd;

	if (!mkdtemp(directory))
		return -errno;
	snprintf(path, sizeof(path), "%s/control", directory);
	listener = socket_listen(path);
	fd = listener < 0 ? listener : socket_connect(path);
	unlink(path);
	rmdir(directory);

	if (fd < 0)
		close_fd(listener);
	else
		*ret_listener = listener;
	return fd;
}

/* In the abstract namespace, so that nothing is left of this one either. */
static int listen_for_programs(void)
{
	char name[APP_SOCKET_SIZE];
	sd_id128_t id;
	int r = sd_id128_randomize(&id);

	if (r < 0)
		return r;
	snprintf(name, sizeof(name), "@tracerd-%s", SD_ID128_TO_STRING(id));
	return setenv(APP_SOCKET_VARIABLE, name, true) < 0 ? -errno : app_socket_listen(name);
}

/* By a path that holds in any directory, if there is room for one. */
static void point_programs_to(const char *socket)
{
	CLEANUP(free)
	char *path = strcmp(socket, DEFAULT_SOCKET) == 0 ? NULL : realpath(socket, NULL);
	char name[APP_SOCKET_SIZE];

	if (app_socket_beside(path ?: socket, name) == 0 || app_socket_beside(socket, name) == 0)
		setenv(APP_SOCKET_VARIABLE, name, true);
}

static bool pass_on(int listener, int apps)
{
	const int first = SD_LISTEN_FDS_START;

	/* Out of the way first, since either may be where the other belongs. */
	listener = fcntl(listener, F_DUPFD_CLOEXEC, first + 2);
	apps = fcntl(apps, F_DUPFD_CLOEXEC, first + 2);
	return dup2(listener, first) >= 0 && dup2(apps, first + 1) >= 0;
}

static void exec_daemon(const char *path, int listener, int apps, pid_t parent)
{
	char pid[16];

	/* In a process group of its own, it is spared the Ctrl-C that ends the recording. */
	setsid();
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
		return;
	if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !pass_on(listener, apps))
		return;

	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("LISTEN_PID", pid, true);
	setenv("LISTEN_FDS", "2", true);
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	execl(path, "tracerd", "--config=/dev/null", "--continuous=no", "--log-level=warning",
	      NULL);
}

int private_daemon_start(pid_t *ret_pid)
{
	CLEANUP(close) int listener = -1, apps = -1, fd = -1;
	pid_t parent = getpid(), pid;
	char path[PATH_MAX];
	int r;

	r = find_daemon_program("tracerd", path);
	if (r < 0)
		return log_error(r, "No daemon is running, and %s cannot be started: %m", path);
	fd = make_connection(&listener);
	if (fd < 0)
		return log_error(fd, "Cannot make a socket in /tmp for a private tracerd: %m");

	apps = listen_for_programs();
	if (apps < 0)
		return log_error(apps, "Cannot make a socket for a private tracerd: %m");

	pid = fork();
	if (pid < 0)
		return log_error(errno, "Cannot start %s: %m", path);
	if (pid == 0) {
		exec_daemon(path, listener, apps, parent);
		log_error(errno, "Cannot start %s: %m", path);
		_exit(EXIT_FAILURE);
	}
	*ret_pid = pid;
	return TAKE_FD(fd);
}

int connect_or_start_daemon(const char *socket, const char *command, pid_t *ret_pid)
{
	int fd = socket_connect(socket);

	if (fd >= 0) {
		point_programs_to(socket);
		return fd;
	}
	if (!daemon_is_absent(fd))
		return log_connect_error(socket, fd);
	if (!may_trace())
		return log_error(fd,
				 "tracerd is not running: nothing listens on %s. Start it with "
				 "'" START_SERVICE
				 "', or do without it through 'sudo tracectl %s'.",
				 socket, command);
	log_info("No daemon is listening on %s, so a private one does this recording.", socket);
	return private_daemon_start(ret_pid);
}

void private_daemon_stop(pid_t pid)
{
	if (pid > 0 && kill(pid, SIGTERM) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}
