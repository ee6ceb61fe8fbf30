# shellcheck shell=bash disable=SC2154 # run sets $architecture, $tests_dir and $work
# The guests' kernels and root file systems, which are made once and then kept.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tracerd-guest
readonly PACKAGES=systemd,systemd-sysv,dbus,libbpf1,libjson-c5,init-system-helpers,jq,zstd,sudo,procps,mawk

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
	image=$cache/root-$(cat "$tests_dir/guest/job.service" - <<<"$(release) $architecture $PACKAGES" | checksum).img
	[ ! -f "$image" ] || return 0

	echo "Making the guest's root file system, once."
	if [ "$architecture" = amd64 ]; then
		mmdebstrap --quiet --mode=root --variant=essential --include=$PACKAGES "$(release)" "$work/root"
	else
		make_foreign_root "$work/root"
	fi
	cp "$tests_dir/guest/job.service" "$work/root/etc/systemd/system/"
	echo guest >"$work/root/etc/hostname"
	mkdir -p "$cache"
	mke2fs -q -t ext4 -O ^has_journal -d "$work/root" "$image.tmp" 512M >/dev/null
	mv "$image.tmp" "$image"
}

kernel_file() { echo "$cache/vmlinuz-$1-$architecture"; }

# Returns 1 if this release of Debian has no such kernel.
fetch_kernel() {
	local package options=(-o APT::Sandbox::User=root)
	[ ! -f "$(kernel_file "$1")" ] || return 0
	if [ "$architecture" != amd64 ]; then
		# Lists of its own keep the other architecture out of the host's.
		mkdir -p "$work/apt/lists/partial"
		options+=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
			-o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt" -o Dir::State::status=/dev/null)
		apt-get -qq "${options[@]}" update || exit
	fi
	package=$(apt-cache "${options[@]}" pkgnames "linux-image-$1." | grep -E -- "-cloud-$architecture\$" |
		sort -V | tail -n 1) || return 1
	(cd "$work" && apt-get -qq "${options[@]}" download "$package") || exit
	dpkg-deb --fsys-tarfile "$work/$package"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/vmlinuz" || exit
	mkdir -p "$cache"
	mv "$work/vmlinuz" "$(kernel_file "$1")"
}
