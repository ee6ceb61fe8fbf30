# shellcheck shell=bash disable=SC2154 # run sets $architecture and $work, and debian.sh $cache
# Debian's kernels, which are fetched once and then kept. A name is a version, such as 6.12 or 7,
# with -rt for PREEMPT_RT.

readonly MODULES=(nvme crc32c_generic ext4 overlay veth)

kernel_file() { echo "$cache/vmlinuz-$1-$architecture"; }
initrd_file() { echo "$cache/initrd-$1-$architecture"; }

# Prints nothing for a kernel that the host's own lists have.
suite_with() {
	case $1 in
	5.10*) echo bullseye ;;
	6.18*) echo trixie-backports ;;
	7*) echo sid ;;
	esac
}

# use_lists_of SUITE sets apt_options. Lists of their own keep others' packages out of the host's.
use_lists_of() {
	local state=$work/apt-$1 mirror
	apt_options=(-o APT::Sandbox::User=root)
	[ -n "$1" ] || [ "$architecture" != amd64 ] || return 0
	mkdir -p "$state/lists/partial"
	apt_options+=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Dir::State::status=/dev/null)
	if [ -n "$1" ]; then
		# shellcheck disable=SC2016 # for apt
		mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $(release)" 'Origin: Debian' | sed -n 1p)
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
		apt_options+=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
	fi
	apt-get -qq "${apt_options[@]}" update
}

# unpack DIRECTORY PACKAGE...
unpack() (
	mkdir -p "$1"
	cd "$1" || exit
	apt-get -qq "${apt_options[@]}" download "${@:2}"
	for deb in ./*.deb; do dpkg-deb -x "$deb" . && rm "$deb"; done
)

# make_initrd UNPACKED-KERNEL FILE loads those of MODULES that the kernel does not have built in.
make_initrd() {
	local initrd=$1/initrd module version number=10
	[ ! -d "$1/usr/lib/modules" ] || [ -e "$1/lib" ] || ln -s usr/lib "$1/lib"
	version=$(ls "$1/lib/modules")
	use_lists_of ''
	unpack "$1/busybox" busybox-static
	install -D -t "$initrd" "$(find "$1/busybox" -type f -path '*/bin/busybox')"
	depmod -b "$1" "$version" 2>/dev/null
	{ modprobe -d "$1" -S "$version" -C /dev/null --quiet --all --show-depends "${MODULES[@]}" || true; } |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		number=$((number + 1))
		xz -dcf "$module" >"$initrd/$number.ko"
	done
	cat >"$initrd/init" <<-'END'
		#!/busybox sh
		/busybox mkdir -p /dev /new
		/busybox mount -t devtmpfs none /dev
		for module in /*.ko; do /busybox insmod $module; done
		until /busybox mount -t ext4 /dev/nvme0n1 /new; do /busybox sleep 1; done
		exec /busybox switch_root /new /sbin/init
	END
	chmod +x "$initrd/init"
	(cd "$initrd" && find . | ./busybox cpio -o -H newc 2>/dev/null) >"$2.tmp"
	mv "$2.tmp" "$2"
}

# Leaves no file if Debian has no such kernel.
fetch_kernel() {
	local flavour=cloud version unpacked=$work/kernel-$1
	[ ! -f "$(kernel_file "$1")" ] || { $with_initrd && [ ! -f "$(initrd_file "$1")" ]; } || return 0
	[[ $1 != *-rt ]] || flavour=rt
	use_lists_of "$(suite_with "$1")"
	version=$(apt-cache "${apt_options[@]}" pkgnames "linux-image-${1%-rt}." |
		sed -n "s/^linux-image-\(.*-$flavour-$architecture\)\$/\1/p" | sort -V | tail -n 1)
	[ -n "$version" ] || return 0
	# Newer ones are in several packages.
	# shellcheck disable=SC2046 # a list
	unpack "$unpacked" $(apt-cache "${apt_options[@]}" pkgnames linux- | grep -Fxf <(printf '%s\n' linux-{image,base,binary,modules}-"$version"))
	mkdir -p "$cache"
	! $with_initrd || make_initrd "$unpacked" "$(initrd_file "$1")"
	mv "$(find "$unpacked" -type f -name 'vmlinuz*' -size +1M -print -quit)" "$(kernel_file "$1")"
	rm -rf "$unpacked"
}
