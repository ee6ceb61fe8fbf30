/* SPDX-License-Identifier: MIT */

/* tracerd-symbols: unwinds and names user stacks for the daemon, which can open nobody's files. */

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include "base/arguments.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/process.h"
#include "control/protocol.h"
#include "control/unwinding.h"
#include "unwinder/opener.h"
#include "unwinder/parser.h"
#include "unwinder/sandbox.h"

#define RESTART_DELAY_US 100000

static const char help[] =
	"Usage: " UNWINDER_PROGRAM " [OPTION...]\n"
	"\n"
	"Unwinds and names user stacks for tracerd. systemd or tracerd itself starts it.\n"
	"\n"
	"      --socket PATH  Listen here, and not on a socket from systemd\n"
	"      --stdin        Serve the one daemon that standard input is connected to\n"
	"  -h, --help         Show this help\n"
	"      --version      Show the version\n"
	"\n"
	"See " UNWINDER_PROGRAM "(8).\n";

static int run_parser(const struct parser *parser)
{
	int r = drop_privileges(false) ?: enter_sandbox();

	/* It cannot write a message, so its status is the error. */
	return -(r ?: parser_run(parser));
}

/* Returns how it has ended, as waitpid() does. */
static int supervise_parser(struct parser *parser, struct opener *opener)
{
	int pair[2], status = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	pid = fork();
	if (pid == 0) {
		close(pair[0]);
		parser->opener_fd = pair[1];
		_exit(run_parser(parser));
	}
	status = pid < 0 ? -errno : 0;
	close(pair[1]);
	opener_serve(opener, pair[0]);
	close(pair[0]);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

/* The next parser does without the copy that it was at, and without the file. */
static void recover(const struct parser *parser, struct opener *opener, int status)
{
	const struct file_identity blamed = *parser->parsing;
	unsigned long position = *parser->ring.consumed;

	log_warning(0, "The parser has failed (%s), and starts again%s.",
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
					: strerror(WEXITSTATUS(status)),
		    blamed.inode ? " without the file that it was reading" : "");
	if (blamed.inode)
		opener_refuse(opener, blamed);
	*parser->parsing = (struct file_identity){};
	ring_read(&parser->ring, &position);
	ring_release(&parser->ring, position);
	usleep(RESTART_DELAY_US);
}

static int serve(int fd)
{
	static struct opener opener;
	struct parser parser = {.daemon_fd = fd};
	struct unwinding_request request;
	int r;

	signal(SIGCHLD, SIG_DFL);
	r = receive_with_fd(fd, &request, sizeof(request), &parser.ring_fd);
	if (r == -EBADMSG || (r >= 0 && request.version != UNWINDING_VERSION))
		return log_error(EPROTO, "tracerd is of another version. Restart both.");
	r = r ?: ring_map(parser.ring_fd, request.ring_size, &parser.ring);
	if (r < 0)
		return log_error(r, "Cannot get the stacks from tracerd: %m");
	parser.parsing = mmap(NULL, sizeof(*parser.parsing), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (parser.parsing == MAP_FAILED)
		return log_no_memory();

	while ((r = supervise_parser(&parser, &opener)) > 0 &&
	       (WIFSIGNALED(r) || WEXITSTATUS(r) == ENOMEM))
		recover(&parser, &opener, r);
	return r == 0 ? 0 : log_error(r < 0 ? r : WEXITSTATUS(r), "Cannot run the parser: %m");
}

/* Each daemon gets its own processes, so a file system that hangs holds up only one connection. */
static int accept_daemons(int listener)
{
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		CLEANUP(close)
		int fd = TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		pid_t pid = fd < 0 ? -1 : fork();

		if (pid < 0)
			return log_error(errno, "Cannot take a connection: %m");
		if (pid == 0) {
			close(listener);
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			_exit(serve(fd) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
		}
	}
}

static int listen_at(const char *path)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	struct stat status;
	int r = fd < 0 ? -errno : socket_address(path, &address);

	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		unlink(path);
	if (r >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
		       listen(fd, SOMAXCONN) < 0))
		r = -errno;
	return r < 0 ? log_error(r, "Cannot listen on %s: %m", path) : TAKE_FD(fd);
}

/* As a container's first process, it would otherwise not get the signal. */
static void on_termination(int signal)
{
	_exit(EXIT_SUCCESS);
}

static void prepare_process(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGTERM, on_termination);
	umask(0077);
	raise_file_limit();
	/* Others' stacks are in this memory, and must never reach a file. */
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

static int run(const char *path, bool has_connection)
{
	int listener;

	if (!may_read_others())
		return log_error(EPERM, "Opening other processes' programs needs CAP_SYS_PTRACE, "
					"CAP_DAC_READ_SEARCH and CAP_CHECKPOINT_RESTORE.");
	prepare_process();
	if (has_connection) {
		halve_priority(); /* it has inherited the daemon's */
		return serve(STDIN_FILENO);
	}
	if (!path && sd_listen_fds(true) != 1)
		return log_error(EINVAL, "Start it with 'sudo systemctl start " UNWINDER_PROGRAM
					 ".socket', or give --socket.");
	listener = path ? listen_at(path) : SD_LISTEN_FDS_START;
	return listener < 0 ? listener : accept_daemons(listener);
}

int main(int argc, char *argv[])
{
	enum {
		OPTION_SOCKET = 0x100,
		OPTION_STDIN,
		OPTION_VERSION
	};
	static const struct option options[] = {
		{"socket", required_argument, NULL, OPTION_SOCKET},
		{"stdin", no_argument, NULL, OPTION_STDIN},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, OPTION_VERSION},
		{},
	};
	bool has_connection = false;
	const char *path = NULL;
	int code;

	log_prefer_journal();
	while ((code = read_option(argc, argv, ":h", options, UNWINDER_PROGRAM " --help")) > 0) {
		if (code == 'h' || code == OPTION_VERSION) {
			fputs(code == 'h' ? help : UNWINDER_PROGRAM " " PACKAGE_VERSION "\n",
			      stdout);
			return EXIT_SUCCESS;
		}
		path = code == OPTION_SOCKET ? optarg : path;
		has_connection |= code == OPTION_STDIN;
	}
	if (code == 0 && optind < argc)
		code = log_error(EINVAL, "Unexpected argument '%s'.", argv[optind]);
	return code < 0 ? EXIT_USAGE : run(path, has_connection) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
