# shellcheck shell=bash
# Where names come from, however a program was built, and that none is ever wrong.

set_up() {
	require_tracing
	require_tools cc objcopy
	export CACHE_DIRECTORY=$PWD/cache
	unset DEBUGINFOD_URLS
}

# build NAME [FLAG...]
build() { cc -O2 -g -pthread "${@:2}" -o "$1" "$TESTS_DIR/workloads/chains.c"; }

# split NAME leaves its symbols in NAME.debug.
split() { objcopy --only-keep-debug "$1" "$1.debug" && objcopy --strip-all "$1"; }
build_id() { readelf -n "$1" | sed -n 's/.*Build ID: //p'; }

record_script() { tracectl record --force --stacks -o trace.fxt -- sh -c "$1" >facts 2>record.log || fail "$(cat record.log)"; }
fold_running() { tracectl profile --comm "$1" --state running --format=folded trace.fxt | tee folded; }

test_with_and_without_frame_pointers() {
	build framed -fno-omit-frame-pointer
	build frameless -fomit-frame-pointer -no-pie
	record_script './framed divide 30 & ./frameless divide 30; wait'
	rm framed frameless
	check_chains framed trace.fxt
	check_chains frameless trace.fxt
}

test_stripped_with_a_debug_file_and_in_a_mount_namespace() {
	local id
	build linked -Wl,--build-id=none && split linked && objcopy --add-gnu-debuglink=linked.debug linked
	build contained && split contained && id=$(build_id contained)
	# Nothing of it, or of its debug package, can be seen from outside or afterwards.
	cat >container <<-END
		mount -t tmpfs tmpfs /mnt && mkdir -p /mnt/usr/lib/debug/.build-id/${id:0:2} && cd /mnt &&
			mv $PWD/contained . && mv $PWD/contained.debug usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug &&
			cp --parents $(ldd contained | grep -o '/[^ ]*' | xargs) . && exec unshare --pid --fork chroot . /contained divide 30
	END
	start_daemon --stacks all
	unshare --mount sh container &
	./linked divide 30
	wait $!
	tracectl snapshot --last 1min -o trace.fxt.zst
	stop_daemon
	rm linked linked.debug
	check_chains linked trace.fxt.zst
	check_chains contained trace.fxt.zst
}

test_mini_debug_info_and_debuginfod() {
	local id
	require_tools xz python3
	build mini && objcopy --only-keep-debug mini symbols && objcopy --strip-debug symbols && xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz mini
	build served -O1 && split served && id=$(build_id served)
	install -D served.debug "server/buildid/$id/debuginfo" && rm served.debug
	python3 -u -m http.server --bind 127.0.0.1 --directory server 0 >server.log 2>&1 &
	eventually grep -q 'port [0-9]' server.log

	record_script './mini divide 5 & ./served divide 5; wait'
	fold_running mini
	holds "from MiniDebugInfo" "$(share_within ';main;divide;(parse|render);') >= 90"
	equal "unasked" "$(fold_running served | grep -c divide || true) $(grep -c GET server.log || true)" '0 0'
	DEBUGINFOD_URLS=http://127.0.0.1:$(grep -om 1 'port [0-9]*' server.log | cut -d' ' -f2) record_script './served divide 25'
	fold_running served
	holds "from debuginfod" "$(share_within ';main;divide;(parse|render);') >= 50"
}

test_a_replaced_or_mismatched_or_damaged_file_gives_no_wrong_name() {
	local offset size
	build other -Dparse_token=wrong_name -O1
	build replaced
	build mismatched && offset=$(nm mismatched | sed -n 's/^0*\(.*\) t parse_token$/\1/p') && split mismatched
	objcopy --add-gnu-debuglink=mismatched.debug mismatched && objcopy --only-keep-debug other mismatched.debug
	# The loader reads no section, so this one still runs.
	build damaged && size=$(stat -c %s damaged)
	tr '\0' '\377' </dev/zero | head -c $((size / 3)) | dd of=damaged bs=1 seek=$((size - size / 3)) conv=notrunc status=none || true
	mkfifo gate
	./replaced gated 5 <gate >/dev/null &
	exec 3>gate
	eventually grep -q replaced /proc/$!/maps
	mv other replaced
	record_script 'echo >&3; ./mismatched divide 5; ./damaged divide 5'
	exec 3>&-

	fold_running replaced
	holds "the names of what runs" "$(share_within ';parse_token') > 40"
	fold_running mismatched
	holds "module and offset" "$(share_within ";mismatched.0x${offset}[; ]") > 40"
	fold_running damaged
	holds "of the damaged one" "$(share_within ';damaged.0x') > 90"
	equal "wrong names" "$(tracectl dump trace.fxt | grep -c wrong_name || true)" 0
}

test_a_library_that_replaces_another_does_not_lend_it_its_names() {
	local name
	for name in first second; do
		echo "static volatile long sink; void in_$name(void) { for (long i = 0; i < 30000000; i++) sink += i; }" >$name.c
	done
	echo '__asm__(".text; .skip 8192");' >>second.c
	for name in first second; do cc -O2 -shared -fPIC -o $name.so $name.c; done
	cat >host.c <<-'END'
		#include <dlfcn.h>
		#define CALLER(name) __attribute__((noinline)) void call_##name(void) { \
			void *library = dlopen("./" #name ".so", RTLD_NOW); \
			for (int i = 0; i < 40; i++) ((void (*)(void))dlsym(library, "in_" #name))(); \
			dlclose(library); }
		CALLER(first) CALLER(second)
		int main(void) { for (int i = 0; i < 3; i++) call_first(), call_second(); }
	END
	cc -O2 -o host host.c
	record_script ./host
	fold_running host
	equal "wrong names" "$(grep -cE 'call_first;.*second|call_second;.*first' folded || true)" 0
	holds "right ones" "$(share_within 'call_first;in_first|call_second;in_second') > 30"
}

test_cxx_and_rust_are_demangled() {
	local cxx=_ZN5store5IndexIiE6lookupERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
	local legacy=_ZN6server7handler5serve17h0123456789abcdefE v0=_RNvNtCs1234_6server4page4draw
	build mangled -Dparse_token=$cxx -Dparse_line=$legacy -Drender_cell=$v0
	record_script './mangled divide 4'
	fold_running mangled
	has folded ';parse;server::handler::serve;store::Index<int>::lookup '
	has folded ';render;server::page::draw '
}

test_node_and_the_jvm_have_the_names_in_their_perf_maps() {
	local node java
	require_tools node java jcmd
	cat >spin.js <<-'END'
		function hashPage(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
		for (;;) hashPage(1e6);
	END
	cat >Spin.java <<-'END'
		class Spin {
			static volatile int sink;
			static void hashPage() { for (int i = 0; i < 1000000; i++) sink += i; }
			public static void main(String[] arguments) { System.out.println("ready"); for (;;) hashPage(); }
		}
	END
	node --perf-basic-prof --no-turbo-inlining spin.js &
	node=$!
	java -XX:+PreserveFramePointer -XX:-Inline Spin.java >java.log &
	java=$!
	# shellcheck disable=SC2064 # they are known now
	trap "end_background_jobs; rm -f /tmp/perf-{$node,$java}.map" EXIT
	eventually grep -q ready java.log
	sleep 2
	jcmd $java Compiler.perfmap
	tracectl record --stacks -d 2s -o trace.fxt
	tracectl profile --pid $node --state running --format=folded trace.fxt >folded
	holds "in JavaScript, from main()" "$(share_within 'node::Start.*hashPage') >= 80"
	tracectl profile --pid $java --state running --format=folded trace.fxt >folded
	holds "in Java, from the launcher" "$(share_within ';JavaMain;.*Spin.hashPage') >= 80"
}
