# shellcheck shell=bash
# Reading the configuration, through tracerd --check-config.

settings() { tracerd --check-config --config "$@" | grep -v '^#'; }
setting() { settings "${@:2}" | sed -n "s/^$1=//p" | paste -sd '|'; }

write_example() {
	cat >clean.conf <<-'EOF'
		# Every key.
		[Daemon]
		Socket=/run/elsewhere
		Dir=/srv/traces
		Continuous=no
		Categories=sched
		Stacks=all
		StackRate=50
		RingSize=8M
		Compress=none
		RotateSize=1536K
		RotateEvery=90s
		MaxDisk=2G
		MaxAge=48h
		KeepFree=0B
		IncidentDisk=100M
		IncidentMaxAge=72h
		SummaryDisk=50M
		SummaryMaxAge=96h
		AppMemory=16M
		AppRate=4M
		MetricsFile=/srv/tracerd.prom
		MetricsEvery=30s
		MetricsCgroups=7
		PodLogs=/srv/pods
		ContainerLogs=/srv/containers
		LogLevel=debug
		Owner="Storage team"
		Tag=prod
		Tag=eu
		Property=rack=12
		Property="note=a \"b\""
	EOF
	grep -v '^#' clean.conf >expected
}

test_every_flag_has_a_key_and_a_line_in_the_man_page() {
	local flag
	write_example
	settings clean.conf | diff - expected
	sed 's/\\-/-/g' "$TESTS_DIR/../man/tracerd.conf.5" >page
	while read -r flag; do
		grep -qi "^${flag//-/}=" expected || fail "no key for $flag"
		grep -qi "\b${flag//-/}=" page || fail "the man page has no key for $flag"
	done < <(tracerd --help | grep -oe '--[a-z-]\+ [A-Zyz]' | cut -d' ' -f1 | grep -vx -e --config)
	settings /dev/null --socket /run/elsewhere --dir /srv/traces/ --continuous off --ring-size 8M \
		--compress none --rotate-size 1.5M --rotate-every '1min 30s' --max-disk 2G --max-age 2d \
		--incident-disk 100M --incident-max-age 3d --summary-disk 50M --summary-max-age 4d \
		--stacks all --stack-rate 50 --app-memory 16M --app-rate 4M --pod-logs /srv/pods --container-logs /srv/containers \
		--metrics-file /srv/tracerd.prom --metrics-every 30 --metrics-cgroups 7 \
		--keep-free 0 --log-level debug --owner 'Storage team' --tag prod --tag eu --property rack=12 \
		--property 'note=a "b"' | diff - expected
}

test_files_as_people_save_them_read_the_same() {
	local edit
	write_example
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' '1d; 2s/^/\xef\xbb\xbf/' 's/=/ = /; s/^/\t /; s/$/  /' 's/$/\n/' \
		's/=/ = /; s/ /\xc2\xa0/g' '/^Owner/s/"\(.*\)"/\xe2\x80\x9c\1\xe2\x80\x9d/' 's/$/ # in c:\\/' \
		's/^[^=]*/\U&/; /^\(CONTI\|COM\|CAT\|LOG\|MAX\|ROT\)/s/.*/\U&/' '/^Owner/!s/.*/\L&/' \
		's/=\([^"]*\)$/="\1"/' "s/=\([^\"]*\)\$/='\1'/" 's/$/  # why/' 's/$/ ; why/' '/^\[/d' \
		's/^Max/max-/; s/^Ring/RING_/' 's/^Tag=prod/Tag=prod, eu/' 's/=90s/=1min \\\n  # and\n  30s/'; do
		sed "$edit" clean.conf >edited.conf
		settings edited.conf | diff - expected || fail "after $edit"
	done
	head -c -1 clean.conf | tr '\n' '\r' >edited.conf
	settings edited.conf | diff - expected
}

test_what_only_looks_like_a_comment_or_an_empty_value() {
	printf '%s\n' Owner=alice 'Owner=#storage "a # b"' 'Tag=b "" c' "Tag=o'brien # it's a name" >main.conf
	equal values "$(setting Owner main.conf) $(setting Tag main.conf)" "alice|\"#storage\"|\"a # b\" b|c|\"o'brien\""
}

test_a_colon_may_stand_for_the_equals_sign() {
	printf '%s\n' 'Property: rack=12' 'Dir=/srv/a:b' >colon.conf
	equal values "$(setting Property colon.conf) $(setting Dir colon.conf)" 'rack=12 /srv/a:b'
}

test_categories_flags_add_up_and_replace_the_files() {
	echo Categories=old >main.conf
	tracerd --check-config --config main.conf --categories irq --categories 'net.*' >out
	has out 'Categories="sched,irq,net.*"'
}

test_drop_ins_apply_in_order_and_flags_prevail() {
	mkdir main.conf.d
	printf 'MaxDisk=1G\nMaxAge=1h\nRingSize=8M\nTag=a\nOwner=me\nProperty=x=1 y=1\n' >main.conf
	printf 'MaxDisk=3G\nTag=c\nProperty=y=2\n' >main.conf.d/20-late.conf
	printf 'MaxDisk=2G\nMaxAge=\nTag=\nTag=b\n' >main.conf.d/10-early.conf
	echo 'not read' | tee main.conf.d/30.conf.dpkg-old >main.conf.d/.hidden.conf
	ln -s /dev/null main.conf.d/40-masked.conf
	equal settings "$(for key in MaxDisk MaxAge RingSize Tag Owner Property; do
		setting $key main.conf --ring-size 4M --owner you
	done | xargs)" '3G 24h 4M b|c me|you x=1|y=2'
	equal files "$(tracerd --check-config --config main.conf | sed -n 's/^# //p' | xargs)" \
		'main.conf main.conf.d/10-early.conf main.conf.d/20-late.conf main.conf.d/40-masked.conf'
}

test_triggers() {
	mkdir main.conf.d
	printf '%s\n' '[Trigger api]' 'Unit=nginx' Comm=x 'WaitOver=20ms' '[trigger]' 'wait-over = 1s' '[Daemon]' Tag=a >main.conf
	printf '%s\n' '[ Trigger api ]' Comm= Cgroup=batch/ After=10s DailyCap=3 >main.conf.d/api.conf
	equal triggers "$(settings main.conf | sed -n '/^Tag/,$p' | xargs)" "$(xargs <<<'Tag=a
		[Trigger api] Cgroup=batch Unit=nginx WaitOver=20ms Before=5s After=10s Cooldown=5min DailyCap=3
		[Trigger trigger-2] WaitOver=1s Before=5s After=2s Cooldown=5min DailyCap=20')"

	printf '%s\n' '[Trigger a]' WaitOver=long MaxDisk=1G DailyCap=many Colour=red '[Daemon]' Unit=a '[Trigger a/b]' >bad.conf
	exits 1 tracerd --check-config --config bad.conf
	for text in "2: WaitOver: 'long' is not a duration" "3: MaxDisk belongs under [Daemon]" "4: DailyCap: 'many'" \
		"5: Unknown key 'Colour'. A trigger's keys" "7: Unit belongs under [Trigger NAME]" "8: A trigger's name"; do
		has err "bad.conf:$text"
	done
	printf '%s\n' '[Trigger trigger-2]' WaitOver=1s '[Trigger]' WaitOver=2s >taken.conf
	equal "a name that is taken" "$(settings taken.conf | grep '^\[Trigger' | paste -sd ' ')" '[Trigger trigger-2] [Trigger trigger-3]'
	printf '[Trigger a]\nUnit=x\n' >bad.conf
	exits 1 tracerd --check-config --config bad.conf
	has err '.conf:1: [Trigger a] needs WaitOver='
}

test_every_mistake_is_named_with_its_file_and_line() {
	mkdir bad.conf.d
	printf '%s\n' '[Daemon]' MaxDisk=1000 '' MaxAge=soon MaxDsk=1G Compress=lz4 'just words' Dir=traces \
		'Owner="unclosed' Property=colour RingSize=2G '[Other]' Tag=x '[Daemon] MaxDisk=1G' >bad.conf
	printf '# comment\r\nContinuous=maybe\r\n' >bad.conf.d/a.conf
	exits 1 tracerd --check-config --config bad.conf
	has err "bad.conf:2: MaxDisk: '1000' is not a size with a unit, such as 512K"
	has err "bad.conf:4: MaxAge: 'soon' is not a duration such as 10s"
	has err "bad.conf:5: Unknown key 'MaxDsk'. The keys are Socket, Dir,"
	has err "bad.conf:6: Compress: 'lz4' is neither zstd nor none"
	has err "bad.conf:7: 'just words' is neither Key=value"
	has err "bad.conf:8: Dir: 'traces' is not an absolute path"
	has err 'bad.conf:9: The closing " is missing'
	has err "bad.conf:10: Property: 'colour' is not KEY=VALUE"
	has err 'bad.conf:11: RingSize must be at most 1G'
	has err 'bad.conf:12: Unknown section [Other]'
	has err "bad.conf:14: '[Daemon] MaxDisk=1G' is neither"
	has err "bad.conf.d/a.conf:2: Continuous: 'maybe' is neither yes nor no"
	exits 1 tracerd --config bad.conf
	has err bad.conf:2:
}

test_files_that_are_not_configuration_are_refused() {
	echo 'MaxDisk=1G' | iconv -t UTF-16 >wide.conf
	printf 'Tag=%9000s\n' x >long.conf
	mkdir folder.conf
	for refusal in 'wide.conf:1: This is not UTF-8' 'long.conf:1: The line is too long' \
		'folder.conf:1: Is a directory' 'missing.conf: No such file'; do
		exits 1 tracerd --check-config --config "${refusal%%:*}"
		has err "$refusal"
	done
}

test_whose_stacks_is_a_list_of_the_triggers_selectors() {
	printf '%s\n' 'Stacks=Unit=nginx, comm=redis*' Categories=irq >list.conf
	equal list "$(setting Stacks list.conf)" '"Unit=nginx, comm=redis*"'
	equal "after a flag" "$(setting Stacks list.conf --stacks none)" ''
	for list in nginx Pid=1 Unit= all,Unit=a ','; do
		exits 2 tracerd --check-config --config /dev/null --stacks "$list"
		has err "such as Unit=nginx"
	done
}
