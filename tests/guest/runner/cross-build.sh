# shellcheck shell=bash disable=SC2154 # run sets $tests_dir and $work, and debian.sh $cache
# Building for arm64, against libraries that are unpacked in the cache and not installed.

# shellcheck source=scripts/lib.sh
. "$tests_dir/../scripts/lib.sh"

# Sets sysroot.
make_sysroot() {
	local packages link
	packages=$(printf '%s\n' libc6-dev "${BUILD_PACKAGES[@]}" | grep -- '-dev$' | paste -sd,)
	sysroot=$cache/sysroot-$(checksum <<<"$(release) $packages")
	[ ! -d "$sysroot" ] || return 0

	echo "Unpacking the arm64 libraries, once."
	rm -rf "$sysroot.tmp"
	extract_packages "$sysroot.tmp" "$packages"
	# An absolute link would lead to the host's files.
	find "$sysroot.tmp/usr/lib" -lname '/*' | while read -r link; do
		ln -sfnr "$sysroot.tmp$(readlink "$link")" "$link"
	done
	mv "$sysroot.tmp" "$sysroot"
}

# cross_build DIRECTORY
cross_build() {
	make_sysroot
	mkdir "$1"
	(cd "$1" && PKG_CONFIG_SYSROOT_DIR=$sysroot "$root/configure" --quiet --enable-werror \
		--build=x86_64-linux-gnu --host=aarch64-linux-gnu CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" \
		PKG_CONFIG="$(command -v pkg-config)" MANIFEST_TOOL=: FILECMD=file \
		PKG_CONFIG_LIBDIR="$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig")
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$1" >/dev/null
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$1" tests/chains tests/workload tests/instrumented tests/validate >/dev/null
}
