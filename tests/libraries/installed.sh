# shellcheck shell=bash
# The libraries as their users get them: installed, and found through pkg-config.

readonly SOURCE=$TESTS_DIR/.. STRICT=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

set_up() {
	require_tools cc pkg-config jq
	make -s -C "$BUILD_DIR" install-libLTLIBRARIES install-includeHEADERS install-pkgconfigDATA DESTDIR="$PWD/root" >/dev/null 2>&1
	LD_LIBRARY_PATH=$(dirname "$(find "$PWD/root" -name libfxt.so)")
	export LD_LIBRARY_PATH PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_LIBDIR=$LD_LIBRARY_PATH/pkgconfig
	export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
}

# build PACKAGES COMPILER ARGUMENT... leaves ./program.
build() {
	local flags
	read -ra flags < <(pkg-config --cflags --libs "$1")
	"${@:2}" "${flags[@]}" -o program
}

exported() { nm -D --defined-only "$LD_LIBRARY_PATH/$1.so" | awk '$2 != "A" { print $3 }' | sort; }
needed() { readelf -d "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v '^ld-' | xargs; }

test_each_library_exports_its_header_and_needs_only_libc() {
	local library header
	for library in fxt tracer; do
		header=$(find root -name $library.h)
		cc -aux-info declared -fsyntax-only -x c "$header"
		equal "lib$library's symbols" "$(exported lib$library)" \
			"$(sed -n "s/.*\/$library\.h:.* extern [^(]*[ *]\([a-z_]*\) (.*/\1@@LIB${library^^}_0.1/p" declared | sort)"
		equal "lib$library needs" "$(needed "$LD_LIBRARY_PATH/lib$library.so")" libc.so.6
	done
}

test_the_fxt_example() {
	build libfxt cc -std=c11 "${STRICT[@]}" "$SOURCE/examples/fxt-example.c"
	./program write demo.fxt
	equal "read back" "$(./program read demo.fxt)" '1000 read'
	equal "in Perfetto" "$(sql demo.fxt "select name, dur, extract_arg(arg_set_id, 'size') from slice" | xargs)" 'read 2500 4096'
	exits 1 ./program write /dev/full
	has err 'No space left'
}

test_the_tracer_example_with_no_daemon() {
	local compiler
	require_tools clang
	printf 12345 >five
	for compiler in cc clang; do
		build libtracer $compiler -std=c11 "${STRICT[@]}" "$SOURCE/examples/tracer-example.c"
		equal "without a trace" "$(./program five 2>&1)" '5 bytes'
	done
	EXAMPLE_TRACE=demo.fxt ./program five absent >/dev/null
	equal "in Perfetto" "$(sql demo.fxt "select name, extract_arg(arg_set_id, 'path') from slice where dur > 0" | xargs)" 'read five read absent'
}

test_compiled_out_it_needs_no_library() {
	local flags
	read -ra flags < <(pkg-config --cflags libtracer)
	cc -std=c11 -O0 "${STRICT[@]}" -DTRACER_DISABLE "${flags[@]}" "$SOURCE/examples/tracer-example.c" -o program
	equal output "$(./program /dev/null)" '0 bytes'
	equal "names left in it" "$(grep -ac progress program || true)" 0
}

test_from_cxx() {
	local compiler
	require_tools c++ clang++
	for compiler in 'c++ -std=c++11' 'clang++ -std=c++20'; do
		# shellcheck disable=SC2086 # a command and its flag
		build 'libtracer libfxt' $compiler "${STRICT[@]}" "$TESTS_DIR/libraries/from-cxx.cc"
		./program
		equal events "$(jq -c 'map(select(.cat) | [.ph, .name, .args])' own.json)" \
			'[["B","throws",{"temporary":"'"$(printf 'x%.0s' {1..40})"'","flag":true,"none":"","small":-2,"real":0.5,"size":4,"literal":"text"}],["E","throws",null],["n","caught",null]]'
	done
}

test_sqlite_statements_are_spans() {
	build libtracer cc -std=c11 "${STRICT[@]}" "$TESTS_DIR/libraries/statements.c" -Wl,--no-as-needed -lsqlite3
	./program
	equal statements "$(jq -r '.[] | select(.cat and .ph != "i") | "\(.ph) \(.name)"' own.json)" \
		"$(printf '%s\n' {B,E}' insert into t values (?)' 'B select a from t' 'b select a from log' 'E select a from t' 'e select a from log')"
	has own.json '-- TRIGGER note'
}

test_perfetto_shows_each_kind_of_record() {
	build libfxt cc "$TESTS_DIR/libraries/every-record.c"
	./program
	equal slices "$(sql every.fxt "select ts, dur, name from slice where name not glob 'n[0-9]*' order by ts" | xargs)" \
		'100 100 outer 120 0 instant 300 40 middle 400 30 last 600 70 async 610 0 async 100000 2000 outer'
	equal "the rest" "$(sql every.fxt \
		"select key || '=' || display_value from args where arg_set_id = (select arg_set_id from slice where ts = 100) and key not in ('null', 'blob') order by key" \
		"select a.name || '>' || b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in" \
		"select name || '=' || value from counter join counter_track t on t.id = track_id order by value" \
		"select ts, dur, cpu, t.name, p.name from sched join thread t using (utid) join process p using (upid) where tid = 11" \
		"select count(*) from slice s join thread_track k on k.id = track_id join thread using (utid)
			where s.name = 'n' || (ts - 10000) and tid = 1000 + (ts - 10000) % 300" | xargs)" \
		'bool=true i32=-1 i64=-3 koid=8 pointer=0x7 real=5.5 text=six u32=2 u64=4 outer>middle middle>last count:u64:0=4.0 count:real:0=5.5 60 30 3 first server 40000'
}
