# shellcheck shell=bash
# Building from a release and from a clone, and using what is installed once the source is gone.

set_up() { require_tracing; }

# Without optimization, which takes half of the time and changes nothing here.
install_and_record() {
	unset MAKEFLAGS MAKELEVEL
	(cd source && ./configure --quiet --prefix="$OLDPWD/prefix" CFLAGS=-O0 && make -s -j"$(nproc)" install) >build.log 2>&1 ||
		fail "$(tail -n 20 build.log)"
	rm -rf source
	export PATH=$PWD/prefix/bin:$PWD/prefix/sbin:/usr/bin:/bin
	tracectl record -d 300ms -o private.fxt
	start_daemon
	tracectl record -d 300ms -o report.html
	has report.html '<canvas'
	equal recording "$(info private.fxt '[.complete, .switches > 0]')" '[true,true]'
	has prefix/lib/systemd/system/tracerd.service "ExecStart=$PWD/prefix/sbin/tracerd"
	ls prefix/share/{man/man1/tracectl.1,tracerd/alerts.yml,bash-completion/completions/tracectl} prefix/lib/libtracer.so.0
}

test_the_release_tarball() {
	compgen -G "$BUILD_DIR/tracerd-*.tar.xz" >/dev/null || skip "needs the tarball from 'make dist'"
	mkdir source
	tar -C source --strip-components 1 -xf "$BUILD_DIR"/tracerd-*.tar.xz
	install_and_record
}

test_a_clone() {
	require_tools git autoreconf
	[ -e "$TESTS_DIR/../.git" ] || skip "needs a git checkout"
	git -c safe.directory='*' clone -q --depth 1 "file://${TESTS_DIR%/*}" source
	(cd source && autoreconf --install) >/dev/null 2>&1
	install_and_record
}
