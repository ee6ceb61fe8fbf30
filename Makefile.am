ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -iquote $(srcdir) -iquote $(srcdir)/lib -iquote . -iquote lib \
	-DSBINDIR='"$(sbindir)"' $(BASE_CFLAGS) $(ARCHIVE_CFLAGS) $(DAEMON_CFLAGS) \
	$(SYMBOLS_CFLAGS) $(SANDBOX_CFLAGS) $(patsubst -I%,-isystem %,$(IMPORT_CFLAGS))
# Joining neighbouring fields into wide loads stalls on the narrow stores that have just set them.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-semantic-interposition -fno-tree-slp-vectorize \
	-fstack-protector-strong \
	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro,-z,now

pkgconfigdir = $(libdir)/pkgconfig

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
EXTRA_PROGRAMS =
include_HEADERS =
pkgconfig_DATA =
embedded =
embedded_strings = $(embedded:=.inc)
BUILT_SOURCES = $(embedded_strings)
CLEANFILES = $(embedded_strings)
EXTRA_DIST = $(embedded) LICENSE README.md debian docs examples scripts .clang-format .clang-tidy

include $(srcdir)/lib/fxt/local.am
include $(srcdir)/lib/tracer/local.am
include $(srcdir)/lib/local.am
include $(srcdir)/bpf/local.am
include $(srcdir)/daemon/local.am
include $(srcdir)/unwinder/local.am
include $(srcdir)/client/local.am
include $(srcdir)/systemd/local.am
include $(srcdir)/integrations/local.am
include $(srcdir)/tests/local.am
include $(srcdir)/bench/local.am

dist_man_MANS = man/tracectl.1 man/tracerd.conf.5 man/tracerd.8 man/tracerd-symbols.8

# A text file, as a C string.
$(embedded_strings): %.inc: $(srcdir)/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's/["\\?]/\\&/g; s/.*/"&\\n"/' $< >$@.tmp && mv $@.tmp $@

# For scripts/lint.
built-sources: $(BUILT_SOURCES)
print-lint-flags:
	@echo $(AM_CPPFLAGS) $(AM_CFLAGS) -I. -I$(srcdir)/lib/fxt -I$(srcdir)/lib/tracer
print-bpf-flags:
	@echo $(bpf_flags)

.PHONY: built-sources print-lint-flags print-bpf-flags

# From the release tarball, so that nothing else in the checkout can find its way in.
debs: dist
	rm -rf packages && $(MKDIR_P) packages && tar -C packages -xf $(distdir).tar.xz
	cd packages/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign >../log 2>&1 || \
		{ tail -n 40 ../log; exit 1; }
	rm -rf packages/$(distdir)

clean-local:
	rm -rf packages

.PHONY: debs
