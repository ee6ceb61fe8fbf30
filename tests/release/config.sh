# shellcheck shell=bash
# Release 0.1's configuration, with this daemon.

# shellcheck source=tests/release/lib.sh
. "$TESTS_DIR/release/lib.sh"

# No value is the default, so that a key that was passed over shows.
write_every_key() {
	mkdir tracerd.conf.d pods
	cat >tracerd.conf <<-END
		[Daemon]
		Socket=$PWD/elsewhere
		Dir=$PWD/traces
		Continuous=no
		Categories=irq,demo
		RingSize=2M
		Compress=none
		RotateSize=1536K
		RotateEvery=90s
		MaxDisk=1G
		MaxAge=2d
		KeepFree=1M
		IncidentDisk=100M
		IncidentMaxAge=72h
		AppMemory=16M
		AppRate=4M
		MetricsFile=$PWD/tracerd.prom
		MetricsEvery=1s
		MetricsCgroups=7
		PodLogs=$PWD/pods
		LogLevel=debug
		Owner="Storage team"
		Tag=prod eu-west
		Property=rack=12

		[Trigger planted]
		Comm=victim
		WaitOver=1h
		Before=200ms
		After=100ms
		Cooldown=1min
		DailyCap=3

		[Trigger web]
		Cgroup=batch
		Unit=nginx
		Pod=shop/web-*
		WaitOver=50ms
	END
	printf '%s\n' MaxDisk=2G Tag=late '[Trigger planted]' WaitOver=20ms >tracerd.conf.d/late.conf
}

# settings RELEASE OPTION... prints each after the name of its section.
settings() { "$1" tracerd --check-config "${@:2}" | awk '/^\[/ { section = $0 } /^[A-Z]/ { print section, $0 }' | sort; }

# same_settings OPTION...
same_settings() {
	settings old "$@" >old-settings
	settings new "$@" >new-settings
	holds "settings" "$(wc -l <old-settings) > 10"
	equal "settings that are read otherwise" "$(comm -23 old-settings new-settings)" ''
	equal "values that their keys have gained" "$(comm -13 old-settings new-settings | grep -Ff <(sed 's/=.*/=/' old-settings))" ''
}

test_every_key_of_its_manual_means_the_same() {
	write_every_key
	grep -E '^\.B[IR]? ' "$RELEASE_DIR/man/tracerd.conf.5" | grep -oE '\b[A-Z][A-Za-z]+=' | sort -u >listed
	equal "the keys that are tried" "$(grep -oE '^[A-Za-z]+=' tracerd.conf | sort -u | xargs)" "$(xargs <listed)"
	same_settings --config tracerd.conf
	same_settings --config /dev/null
}

test_every_flag_means_the_same() {
	local flags
	write_every_key
	mapfile -t flags < <(sed -E '/^$/,$d; /^\[/d; s/"//g; s/^([A-Z][a-z]+)([A-Z][a-z]+)?([A-Z][a-z]+)?=/--\L\1-\2-\3\E=/; s/-+=/=/' tracerd.conf)
	equal "the flags that are tried" "$(printf '%s\n' "${flags[@]%%=*}" --{config,check-config,help,version} | sort | xargs)" \
		"$(old tracerd --help | grep -E '^ +-' | cut -c 1-28 | grep -oE -e '--[a-z-]+' | sort | xargs)"
	same_settings --config /dev/null "${flags[@]}"
}

# Release 0.1 read its files with inih, and this one does not.
test_every_spelling_that_it_took_means_the_same() {
	local edit
	write_every_key
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/=/ = /; s/^/\t /; s/$/  /' 's/=/ = /; s/ /\xc2\xa0/g' '1d' \
		's/"\(.*\)"/\xe2\x80\x9c\1\xe2\x80\x9d/' 's/^[A-Za-z]*=/\U&/' 's/^Max/max-/; s/^Ring/RING_/' \
		's/=\([^"]*\)$/="\1"/' "s/=\([^\"]*\)\$/='\1'/" 's/$/  # why/' 's/$/ ; why/' 's/$/ # in c:\\/' \
		's/=90s/=1min \\\n  # and\n  30s/' 's/^\[\(.*\)\]/[ \1 ]/' 's/^\[Trigger web/[trigger/' \
		's/^MaxAge=.*/&\nMaxAge=/; s/^Tag=.*/&\nTag=/' 's/^Tag=.*/Tag=a#b c;d,e/' 's/^Pod=.*/Pod=web-0/; s/^Unit=.*/Unit=a.scope b*/'; do
		echo "after $edit"
		sed "$edit" tracerd.conf >edited.conf
		! cmp -s tracerd.conf edited.conf || fail "nothing was edited"
		same_settings --config edited.conf
	done
}

# A limit that has become stricter would keep an upgraded daemon from starting.
test_every_extreme_value_that_it_took_means_the_same() {
	local key value taken=0
	for key in RingSize RotateSize RotateEvery MaxDisk MaxAge KeepFree IncidentDisk IncidentMaxAge AppMemory AppRate \
		MetricsEvery MetricsCgroups WaitOver Before After Cooldown DailyCap; do
		for value in 0 1 100000 1B 4K 64K 1M 1G 100T 1ns 1ms 100ms 1s 1h 3650d infinity none; do
			case $key in
			WaitOver | Before | After | Cooldown | DailyCap) printf '%s\n' '[Trigger a]' WaitOver=1s ;;
			esac >extreme.conf
			echo "$key=$value" >>extreme.conf
			old tracerd --check-config --config extreme.conf >/dev/null 2>&1 || continue
			echo "with $key=$value"
			same_settings --config extreme.conf
			taken=$((taken + 1))
		done
	done
	holds "values that it took" "$taken > 80"
}

test_the_daemon_runs_by_it() {
	write_every_key
	export TRACERD_SOCKET=$PWD/elsewhere
	tracerd --config tracerd.conf 2>daemon.log &
	eventually answers
	says new "(.recording | not) and .directory == \"$PWD/traces\" and .ring_size == 2097152 and .max_disk == 2147483648 and .triggers == 2" status
	tracectl resume
	plant_stall
	eventually status_is '.incidents == 1'
	names_the_culprit new traces/incidents/tracerd-*
	says new '.metadata | .owners == ["Storage team"] and .tags == ["prod", "eu-west", "late"] and .properties.rack == 12 and any(.events[]; . == "hardirq")' \
		info "$(tracectl rotate)"
	ls traces/*.fxt
	eventually grep -q '^tracerd_incidents_total 1' tracerd.prom
	says new '.warnings == []' reload
}
