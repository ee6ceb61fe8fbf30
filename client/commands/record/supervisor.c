/* SPDX-License-Identifier: MIT */

#include "client/commands/record/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"

/* One Ctrl-C can arrive twice, from the terminal and through sudo or timeout. */
#define REPEAT_WINDOW NS_PER_SEC
/* After an interrupt, a daemon that has yet to answer gets this long. */
#define LAST_CHANCE_SECONDS 5
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGALRM, SIGPIPE, SIGXFSZ};
static struct sigaction inherited[ELEMENTS(handled)];
static sigset_t all_handled;

static volatile sig_atomic_t connection = -1, stream = -1, command_pid, command_status, interrupts,
			     asked_to_stop;

static void stop_recording(void)
{
	if (stream >= 0 && !asked_to_stop)
		asked_to_stop = send(stream, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

static void reap_command(void)
{
	int status;

	if (command_pid == 0 || waitpid(command_pid, &status, WNOHANG) <= 0)
		return;
	command_pid = 0;
	command_status =
		WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
	stop_recording();
}

/* Each further interrupt waits for less: the command, then the daemon, then anything at all. */
static void interrupt(int number, const siginfo_t *info)
{
	static uint64_t last;
	static bool gave_up;
	uint64_t now = boot_time();

	if (interrupts > 0 && now - last < REPEAT_WINDOW)
		return;
	last = now;

	/* The terminal has signalled the command already. */
	if (command_pid && info->si_code != SI_KERNEL)
		kill(command_pid, number);
	if (stream < 0)
		alarm(LAST_CHANCE_SECONDS);
	if (++interrupts == 1 && (command_pid || stream < 0))
		return;

	if (stream >= 0 && !asked_to_stop) {
		stop_recording();
	} else if (stream >= 0 && !gave_up) {
		gave_up = true;
		shutdown(stream, SHUT_RDWR);
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	if (number == SIGCHLD)
		reap_command();
	else if (number == SIGALRM && connection >= 0 && stream < 0)
		shutdown(connection, SHUT_RDWR);
	else if (number != SIGALRM && number != SIGPIPE && number != SIGXFSZ)
		interrupt(number, info); /* a write that fails reports the last two itself */
	errno = saved;
}

void supervisor_begin(void)
{
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

	sigemptyset(&all_handled);
	for (size_t i = 0; i < ELEMENTS(handled); i++)
		sigaddset(&all_handled, handled[i]);
	action.sa_mask = all_handled;

	for (size_t i = 0; i < ELEMENTS(handled); i++) {
		sigaction(handled[i], NULL, &inherited[i]);
		if (handled[i] != SIGHUP || inherited[i].sa_handler != SIG_IGN) /* nohup */
			sigaction(handled[i], &action, NULL);
	}
	sigprocmask(SIG_UNBLOCK, &all_handled, NULL);
}

bool supervisor_was_interrupted(void)
{
	return interrupts > 0;
}

void supervisor_watch(int fd, bool is_streaming)
{
	connection = fd;
	stream = is_streaming ? fd : -1;
	if (interrupts > 0)
		stop_recording();
}

static int exec_command(char *const argv[], const struct caller *caller, bool stdout_is_taken)
{
	int r;

	for (size_t i = 0; i < ELEMENTS(handled); i++)
		sigaction(handled[i], &inherited[i], NULL);
	sigprocmask(SIG_UNBLOCK, &all_handled, NULL);
	if (stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	r = caller_become(caller);
	if (r < 0) {
		log_error(r, "Cannot become %s to run %s: %m", caller->name, argv[0]);
		return EXIT_CANNOT_RUN;
	}
	execvp(argv[0], argv);
	return log_error(errno, "Cannot run %s: %m", argv[0]) == -ENOENT ? EXIT_NOT_FOUND
									 : EXIT_CANNOT_RUN;
}

int supervisor_run(char *const argv[], const char *name, const struct caller *caller,
		   bool stdout_is_taken)
{
	int failure[2], r = 0;
	char status;
	pid_t pid;

	/* A successful exec closes the pipe without a word. */
	if (pipe2(failure, O_CLOEXEC) < 0)
		return log_error(errno, "Cannot start %s: %m", argv[0]);
	sigprocmask(SIG_BLOCK, &all_handled, NULL);
	pid = fork();
	if (pid == 0) {
		prctl(PR_SET_NAME, name);
		status = (char)exec_command(argv, caller, stdout_is_taken);
		write_all(failure[1], &status, 1);
		_exit(status);
	}
	if (pid < 0)
		r = log_error(errno, "Cannot start %s: %m", argv[0]);
	else
		command_pid = pid;
	sigprocmask(SIG_UNBLOCK, &all_handled, NULL);

	close(failure[1]);
	if (read_from_fd(&failure[0], &status, 1) > 0)
		r = -ENOEXEC;
	close(failure[0]);
	return r;
}

int supervisor_wait(void)
{
	sigset_t unblocked;

	sigprocmask(SIG_BLOCK, &all_handled, &unblocked);
	while (command_pid)
		sigsuspend(&unblocked);
	sigprocmask(SIG_SETMASK, &unblocked, NULL);
	return command_status;
}
