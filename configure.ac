AC_PREREQ([2.69])
AC_INIT([tracerd], [0.2.0])
AC_CONFIG_SRCDIR([daemon/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects no-dist-gzip dist-xz tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_SED
: ${AR_FLAGS=cr} ${ARFLAGS=cr}
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AS_CASE([$host_cpu],
	[x86_64], [BPF_ARCH=x86],
	[aarch64], [BPF_ARCH=arm64],
	[AC_MSG_ERROR([tracerd runs on x86-64 and arm64, not on $host_cpu])])
AC_SUBST([BPF_ARCH])

AC_ARG_VAR([CLANG], [the compiler for the BPF programs])
AC_ARG_VAR([BPFTOOL], [bpftool, which makes the skeleton])
AC_PATH_PROG([CLANG], [clang])
AC_PATH_PROG([BPFTOOL], [bpftool], [], [$PATH:/usr/local/sbin:/usr/sbin:/sbin])
AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([clang is needed to compile the BPF programs])])
AS_IF([test -z "$BPFTOOL"], [AC_MSG_ERROR([bpftool is needed to make the BPF skeleton])])

PKG_CHECK_MODULES([DAEMON], [libbpf >= 1.0])

PKG_CHECK_MODULES([BASE], [libsystemd >= 250 libzstd >= 1.4.0 zlib json-c >= 0.15])
dnl Only its headers: tracectl loads it when it needs it.
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.2])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([IMPORT], [libtracecmd >= 1.3 libtraceevent >= 1.7])
PKG_CHECK_MODULES([SYMBOLS], [libdw >= 0.176 libelf])
PKG_CHECK_MODULES([SANDBOX], [libseccomp >= 2.4])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([DEMANGLE_LIBS], [-liberty])],
	[AC_MSG_ERROR([libiberty is needed to demangle C++ and Rust])])
dnl Only its header: tracerd-symbols loads it when it needs it.
AC_CHECK_HEADER([elfutils/debuginfod.h], [], [AC_MSG_ERROR([libdebuginfod's header is needed])])
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [units @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AC_ARG_WITH([sysusersdir],
	[AS_HELP_STRING([--with-sysusersdir=DIR], [sysusers entry @<:@PREFIX/lib/sysusers.d@:>@])],
	[], [with_sysusersdir='${prefix}/lib/sysusers.d'])
AC_SUBST([sysusersdir], [$with_sysusersdir])

AC_CONFIG_FILES([Makefile libfxt.pc:lib/fxt/libfxt.pc.in libtracer.pc:lib/tracer/libtracer.pc.in])
AC_OUTPUT
