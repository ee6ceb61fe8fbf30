# shellcheck shell=bash disable=SC2154 # run sets $architecture, $more_packages, $tests_dir and $work
# The guests' root file systems, which are made once and then kept.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tracerd-guest
# Only release 0.1 needs libinih.
readonly PACKAGES=systemd,systemd-sysv,dbus,libbpf1,libinih1,libjson-c5,libdw1,libtracecmd1,trace-cmd,init-system-helpers,jq,zstd,sudo,procps,mawk

# The guest is the host's Debian release, so that it can run what the host built.
release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

checksum() { cksum | cut -d' ' -f1; }

# extract_packages DIRECTORY PACKAGES [OPTION...] runs no package's scripts, so it needs no emulator.
extract_packages() {
	# shellcheck disable=SC2016 # for the hook
	mmdebstrap --quiet --mode=root --variant=extract --architectures="$architecture" --include="$2" "${@:3}" \
		--setup-hook='for dir in bin lib sbin; do mkdir -p "$1/usr/$dir" && ln -s usr/$dir "$1/$dir"; done' \
		"$(release)" "$1"
}

# Does the little that the tests need of the packages' scripts, which take minutes under emulation.
make_foreign_root() {
	extract_packages "$1" "usr-is-merged,$PACKAGES" --include='?essential'
	cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
	cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
	systemd-sysusers --root="$1" 2>/dev/null
	ln -s mawk "$1/usr/bin/awk"
	ln -s ../run "$1/var/run"
	: >"$1/etc/machine-id"
}

# Sets image.
make_root() {
	image=$cache/root-$(cat "$tests_dir/guest/job.service" - <<<"$(release) $architecture $PACKAGES,$more_packages" | checksum).img
	[ ! -f "$image" ] || return 0

	echo "Making the guest's root file system, once."
	if [ "$architecture" = amd64 ]; then
		mmdebstrap --quiet --mode=root --variant=essential --include="$PACKAGES,$more_packages" "$(release)" "$work/root"
	else
		make_foreign_root "$work/root"
	fi
	cp "$tests_dir/guest/job.service" "$work/root/etc/systemd/system/"
	echo guest >"$work/root/etc/hostname"
	[ "${MACHINE-}" != kubernetes ] || add_kubernetes "$work/root"
	mkdir -p "$cache"
	mke2fs -q -t ext4 -O ^has_journal -d "$work/root" "$image.tmp" $(($(du -sm "$work/root" | cut -f 1) * 2 + 400))M >/dev/null
	mv "$image.tmp" "$image"
}
