# shellcheck shell=bash
# What the tests share that run release 0.1 beside this build. 'make check-release' builds it.

: "${RELEASE_DIR:?names the build of release 0.1}"

set_up() {
	require_tracing
	# Otherwise a test could pass by running one release against itself.
	equal "the old programs" "$(old tracectl --version) $(old tracerd --version)" 'tracectl 0.1.0 tracerd 0.1.0'
	[ "$(tracerd --version)" != "$(old tracerd --version)" ] || fail "this build has the version of the old one"
	export TMPDIR=$PWD
}

# These run a command, or a function such as start_daemon, with the programs of one release.
old() { PATH=$RELEASE_DIR:$PATH "$@"; }
new() { "$@"; }

version_of() { "$1" tracerd --version | cut -d ' ' -f 2; }

# is FILE CONDITION
is() { [ "$(jq "$2" "$1")" = true ] || fail "not $2: $(jq -c . "$1" | head -c 1200 | fold -w 280)"; }

# says RELEASE CONDITION ARGUMENT... checks what that release's tracectl prints as JSON.
says() {
	"$1" tracectl "${@:3}" --json >said.json
	is said.json "$2"
}

# plant_stall has "victim" wait for 40 ms, and leaves who held it up in facts.
plant_stall() { workload stall 40 1 1 >facts; }

# names_the_culprit RELEASE [ARGUMENT...]
names_the_culprit() { says "$1" ".culprits[0].tid == $(fact blocker) and .wait_ns > 3e7" why --comm victim "${@:2}"; }

write_trigger() { printf '%s\n' '[Trigger planted]' Comm=victim WaitOver=20ms Before=200ms After=0 Cooldown=0 >tracerd.conf; }
