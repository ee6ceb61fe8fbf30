# shellcheck shell=bash
# The libraries' ABI, against that of the last release. After an addition, renew it with
#   RENEW=yes BUILD_DIR=$PWD ../tests/run ../tests/interfaces/libraries.sh

set_up() { require_tools abidw abidiff; }

# describe NAME makes NAME.abi, of only what the public headers show.
describe() {
	mkdir -p public
	cp "$TESTS_DIR/../lib/$1/$1.h" public
	abidw --headers-dir public --drop-private-types --exported-interfaces-only --no-architecture --no-corpus-path \
		--no-comp-dir-path --no-elf-needed --no-show-locs --short-locs --drop-undefined-syms --type-id-style hash \
		"$BUILD_DIR/.libs/lib$1.so" >"$1.abi"
}

test_the_abi_is_that_of_the_release() {
	local name released
	for name in fxt tracer; do
		released=$TESTS_DIR/interfaces/lib$name.abi
		describe $name
		grep -q '<function-decl' $name.abi || skip "needs a build with -g"
		abidiff --no-added-syms "$released" $name.abi
		[ -z "${RENEW-}" ] || cp $name.abi "$released"
		equal "symbols that lib$name.abi lacks" "$(abidiff --added-fns --added-vars "$released" $name.abi)" ''
	done
}

test_a_moved_field_would_be_noticed() {
	describe fxt
	sed "/<class-decl name='fxt_event'/,/<\/class-decl/ s/layout-offset-in-bits='64'/layout-offset-in-bits='32'/" fxt.abi >moved.abi
	exits 4 abidiff --no-added-syms fxt.abi moved.abi
}
