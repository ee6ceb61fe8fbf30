/* SPDX-License-Identifier: MIT */

#include "unwinder/sandbox.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/macros.h"
#include "base/units.h"

#define NOBODY 65534
#define MAX_HEAP (384 * MIB)

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

int drop_privileges(bool keep_user)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	/* In a container, root may lack the capabilities for this. */
	if (!keep_user && geteuid() == 0 &&
	    (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
	     setresuid(NOBODY, NOBODY, NOBODY) < 0) &&
	    errno != EPERM && errno != EINVAL)
		return -errno;
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return -errno;
	return 0;
}

int enter_sandbox(void)
{
	static const int allowed[] = {
		SCMP_SYS(alarm),        SCMP_SYS(brk),        SCMP_SYS(clock_gettime),
		SCMP_SYS(close),        SCMP_SYS(exit_group), SCMP_SYS(fcntl),
		SCMP_SYS(fstat),        SCMP_SYS(futex),      SCMP_SYS(getrandom),
		SCMP_SYS(lseek),        SCMP_SYS(madvise),    SCMP_SYS(mmap),
		SCMP_SYS(mremap),       SCMP_SYS(munmap),     SCMP_SYS(newfstatat),
		SCMP_SYS(poll),         SCMP_SYS(ppoll),      SCMP_SYS(pread64),
		SCMP_SYS(read),         SCMP_SYS(recvmsg),    SCMP_SYS(restart_syscall),
		SCMP_SYS(rt_sigreturn), SCMP_SYS(sendmsg),    SCMP_SYS(setitimer),
		SCMP_SYS(sysinfo),
	};
	CLEANUP(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int r = filter ? 0 : -ENOMEM;

	if (setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_HEAP, MAX_HEAP}) < 0 && errno != EPERM)
		return -errno;
	for (size_t i = 0; i < ELEMENTS(allowed) && r >= 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	/* Signal 0 only asks whether a process is there. */
	return r ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(kill), 1, SCMP_A1(SCMP_CMP_EQ, 0))
		       ?: seccomp_load(filter);
}
