/* SPDX-License-Identifier: MIT */

#include "client/output/caller.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/macros.h"
#include "base/units.h"

static bool id_from_environment(const char *name, uint32_t *ret)
{
	const char *text = getenv(name);
	int64_t id;

	if (!text || parse_integer(text, &id) < 0 || id < 0 || id >= UINT32_MAX)
		return false;
	*ret = id;
	return true;
}

struct caller caller_identify(void)
{
	struct caller caller = {.uid = getuid(), .gid = getgid()};
	const struct passwd *user;
	uint32_t uid, gid;

	if (caller.uid == 0 && id_from_environment("SUDO_UID", &uid) &&
	    id_from_environment("SUDO_GID", &gid) && uid != 0)
		caller = (struct caller){.uid = uid, .gid = gid, .through_sudo = true};

	user = getpwuid(caller.uid);
	if (user)
		snprintf(caller.name, sizeof(caller.name), "%s", user->pw_name);
	else
		snprintf(caller.name, sizeof(caller.name), "uid %u", caller.uid);
	return caller;
}

int caller_become(const struct caller *caller)
{
	static const char *const sudo_variables[] = {"SUDO_UID", "SUDO_GID", "SUDO_USER",
						     "SUDO_COMMAND"};
	const struct passwd *user;

	if (!caller->through_sudo)
		return 0;

	user = getpwuid(caller->uid);
	if (user &&
	    (setenv("HOME", user->pw_dir, true) < 0 || setenv("USER", user->pw_name, true) < 0 ||
	     setenv("LOGNAME", user->pw_name, true) < 0 ||
	     setenv("SHELL", user->pw_shell, true) < 0))
		return -errno;
	for (size_t i = 0; i < ELEMENTS(sudo_variables); i++)
		unsetenv(sudo_variables[i]);

	if ((user ? initgroups(caller->name, caller->gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(caller->gid, caller->gid, caller->gid) < 0 ||
	    setresuid(caller->uid, caller->uid, caller->uid) < 0)
		return -errno;
	return 0;
}
