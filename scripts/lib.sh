# shellcheck shell=bash
# What the scripts share: Debian's packages, and building.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# shellcheck disable=SC2034 # for the scripts that read this file
{
	readonly BUILD_PACKAGES=(gcc make autoconf automake libtool pkgconf clang bpftool libbpf-dev
		libelf-dev libsystemd-dev libzstd-dev zlib1g-dev libjson-c-dev libinih-dev libarchive-dev)
	readonly TEST_PACKAGES=(check jq zstd socat procps bsdutils varlink-go linux-perf xz-utils tzdata python3 time
		g++ libsqlite3-dev chromium fonts-dejavu-core protobuf-compiler iproute2
		qemu-system-x86 mmdebstrap e2fsprogs)
	readonly PACKAGING_PACKAGES=(build-essential debhelper check jq tzdata zstd xz-utils)
	readonly LINT_PACKAGES=(clang-format clang-tidy shellcheck groff-base git)
}

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

install_packages() {
	local package missing=()
	if ! command -v apt-get >/dev/null; then
		echo "This is not Debian, so install the equivalents of these yourself: $*" >&2
		return
	fi
	for package; do is_installed "$package" || missing+=("$package"); done
	[ ${#missing[@]} -gt 0 ] || return 0
	if [ "$(id -u)" != 0 ]; then
		echo "Run this with sudo, so that it can install: ${missing[*]}" >&2
		exit 1
	fi
	echo "Installing ${missing[*]}"
	apt-get -qq update
	DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

require_root() {
	[ "$(id -u)" != 0 ] || return 0
	echo "Tracing needs root: sudo $0" >&2
	exit 1
}

# Under sudo, what is built in the checkout still belongs to its owner.
as_owner() {
	local owner
	owner=$(stat -c %U "$root")
	if [ "$(id -u)" = 0 ] && [ "$owner" = "${SUDO_USER-}" ] && [ "$owner" != root ]; then
		runuser -u "$owner" -- "$@"
	else
		"$@"
	fi
}

# configure_in DIRECTORY [OPTION...]
configure_in() {
	[ -x "$root/configure" ] || (cd "$root" && as_owner autoreconf --install 2>&1 | sed '/installing\|libtoolize/d')
	as_owner mkdir -p "$1"
	[ -f "$1/Makefile" ] || (cd "$1" && as_owner "$root/configure" --quiet "${@:2}")
}

# make_in DIRECTORY [TARGET...]
make_in() { as_owner make --no-print-directory --silent -j"$(nproc)" -C "$@" V=0; }
