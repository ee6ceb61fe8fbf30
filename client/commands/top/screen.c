/* SPDX-License-Identifier: MIT */

#include "client/commands/top/screen.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/macros.h"

/* The other screen, with no cursor and no wrapping, and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_REST_OF_LINE "\033[K"
#define CLEAR_REST "\033[J"
#define DEFAULT_ROWS 24

static volatile sig_atomic_t signalled;
static sigset_t waiting_mask;
static struct termios saved;
static bool drawing, reads_keys;

static void on_signal(int number)
{
	signalled = true;
}

void screen_begin(bool draw)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	struct termios settings;
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ELEMENTS(signals); i++) {
		sigaddset(&mask, signals[i]);
		signal(signals[i], on_signal);
	}
	sigprocmask(SIG_BLOCK, &mask, &waiting_mask);

	drawing = draw;
	if (draw)
		fputs(ENTER, stdout);
	reads_keys = draw && tcgetattr(STDIN_FILENO, &saved) == 0;
	if (!reads_keys)
		return;
	settings = saved;
	settings.c_lflag &= ~(ICANON | ECHO);
	settings.c_cc[VMIN] = 1;
	settings.c_cc[VSUSP] = _POSIX_VDISABLE; /* which would leave the shell on this screen */
	tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

void screen_end(void)
{
	if (reads_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
	if (drawing)
		fputs(LEAVE, stdout);
	fflush(stdout);
	drawing = reads_keys = false;
}

size_t screen_rows(void)
{
	struct winsize size = {};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_row ?: DEFAULT_ROWS;
}

void screen_draw(const char *text)
{
	fputs(HOME, stdout);
	for (size_t rows = screen_rows(); *text && rows-- > 0;) {
		const char *end = strchrnul(text, '\n');

		printf(CLEAR_REST_OF_LINE "%.*s%s", (int)(end - text), text, rows > 0 ? "\n" : "");
		text = end + (*end == '\n');
	}
	fputs(CLEAR_REST, stdout);
	fflush(stdout);
}

int screen_wait(int fd)
{
	struct pollfd inputs[] = {{fd, POLLIN}, {STDIN_FILENO, POLLIN}};
	unsigned char key = 0;

	while (!signalled && key == 0) {
		if (ppoll(inputs, reads_keys ? 2 : 1, NULL, &waiting_mask) <= 0)
			continue;
		if (!inputs[1].revents)
			return 0;
		if (read(STDIN_FILENO, &key, 1) != 1)
			return KEY_QUIT;
	}
	return signalled ? KEY_QUIT : key;
}
