# shellcheck shell=bash
# What the scripts share: Debian's packages, and building.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# shellcheck disable=SC2034 # for the scripts that read this file
{
	readonly BUILD_PACKAGES=(gcc make autoconf automake libtool pkgconf clang bpftool libbpf-dev
		libelf-dev libsystemd-dev libzstd-dev zlib1g-dev libjson-c-dev libarchive-dev
		libdw-dev libdebuginfod-dev libiberty-dev libseccomp-dev libtracecmd-dev libtraceevent-dev
		libtracefs-dev)
	readonly TEST_PACKAGES=(check jq zstd socat procps bsdutils varlink-go linux-perf xz-utils tzdata python3 time
		g++ libsqlite3-dev chromium fonts-dejavu-core protobuf-compiler iproute2
		qemu-system-x86 mmdebstrap umoci e2fsprogs git bash-completion lintian abigail-tools curl sudo
		openssh-client openssh-server ansible-core python3-apt rclone
		prometheus prometheus-node-exporter clickhouse-client clickhouse-server
		redis-server nginx-light postgresql default-jdk-headless wrk libbpf-tools
		golang-github-google-pprof-dev trace-cmd)
	readonly SANITIZER_PACKAGES=(libclang-rt-dev check jq zstd bash-completion)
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
	for package; do
		is_installed "$package" || [[ " ${missing[*]} " == *" $package "* ]] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	if [ "$(id -u)" != 0 ]; then
		echo "Run this with sudo, so that it can install: ${missing[*]}" >&2
		exit 1
	fi
	echo "Installing ${missing[*]}"
	apt-get -qq update
	without_starting_servers env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# The tests start servers of their own, where nobody else can reach them. Debian would start each
# one that it installs, now and at every boot, unless its unit is masked meanwhile.
without_starting_servers() {
	local package unit units=() status=0
	for package in openssh-server:ssh prometheus{,-node-exporter} clickhouse-server redis-server nginx-light:nginx postgresql; do
		[[ " $* " != *" ${package%:*} "* ]] || units+=("${package#*:}.service")
	done
	if [ ${#units[@]} = 0 ] || [ ! -d /run/systemd/system ]; then
		"$@"
		return
	fi
	systemctl --quiet mask --runtime "${units[@]}"
	"$@" || status=$?
	systemctl --quiet unmask --runtime "${units[@]}"
	for unit in "${units[@]}"; do systemctl --quiet disable "$unit" || true; done
	return $status
}

# install_test_packages [PACKAGE...]
install_test_packages() {
	local more=()
	command -v node >/dev/null || more+=(nodejs)
	command -v npm >/dev/null || more+=(npm)
	command -v micromamba >/dev/null || more+=(python3-pip)
	command -v systemd-sysusers >/dev/null || more+=(systemd-standalone-sysusers)
	install_packages "${BUILD_PACKAGES[@]}" "${PACKAGING_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${more[@]}" "$@"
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
