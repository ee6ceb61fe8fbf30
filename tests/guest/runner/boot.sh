# shellcheck shell=bash disable=SC2154 # run, debian.sh and machines.sh set the variables
# Getting the programs and tests into a guest, booting it, and getting the results out.

# With a later version of them to upgrade to, the host's rclone for the archive, and their image.
add_packages() {
	install -D -t "$work/payload/build/packages" "$1"/trace{rd,ctl,rd-symbols}_*.deb
	"$tests_dir/install/later-packages" "$1" "$work/payload/build/upgrade"
	! command -v rclone >/dev/null || install -t "$work/payload/build" "$(command -v rclone)"
	! command -v umoci >/dev/null || "$tests_dir/../scripts/image" "$work/payload/build/packages" >/dev/null
}

# An earlier release to upgrade from, and the libraries' packages of both.
add_release() {
	install -D -t "$work/payload/build/release" "$RELEASE_DIR"/packages/{tracerd,tracectl,libfxt0,libtracer0}_*.deb
	install -D -t "$work/payload/build/libraries" "$1"/lib{fxt,tracer}0_*.deb
	cc -I"$RELEASE_DIR/lib/tracer" "$RELEASE_DIR/examples/tracer-example.c" -L"$RELEASE_DIR/.libs" -ltracer \
		-o "$work/payload/build/release/tracer-example"
}

# make_payload BUILD-DIRECTORY
make_payload() {
	make -s -C "$1" install DESTDIR="$work/payload" >/dev/null
	install -D -t "$work/payload/build/tests" "$1"/tests/{chains,workload,instrumented,validate}
	[ ! -e "$1/tests/.libs/kernel-shim.so" ] || install -t "$work/payload/build/tests" "$1/tests/.libs/kernel-shim.so"
	cp -r "$tests_dir" "$work/payload/tests"
	! compgen -G "$1/packages/*.deb" >/dev/null || add_packages "$1/packages"
	[ -z "${RELEASE_DIR-}" ] || add_release "$1/packages"
	case ${MACHINE-} in
	kernels) clang -target bpf -g -O2 -c "$tests_dir/guest/sched-ext.c" -o "$work/payload/build/sched-ext.o" ;;
	kubernetes)
		add_test_images "$work/payload/build/packages/tracerd-image.tar" "$work/payload/build"
		cp -r "$tests_dir/../integrations/helm/tracerd" "$work/payload/build/chart"
		;;
	esac
	tar -C "$work/payload" -cf "$work/in.tar" .
}

# make_disk DIRECTORY TESTS
make_disk() {
	mkdir "$1"
	cp --sparse=always "$image" "$1/disk.img"
	tr ';' '\n' <<<"$2" >"$1/tests.list"
	printf 'write %s in.tar\nwrite %s tests.list\n' "$work/in.tar" "$1/tests.list" |
		debugfs -w -f - "$1/disk.img" >/dev/null 2>&1
}

# boot DIRECTORY KERNEL
# Emulating each CPU on a thread of its own crashes some kernels now and then. Full preemption can
# strike a thread that has already set the state it means to sleep in.
boot() {
	local job="systemd.unit=job.service systemd.setenv=TEST_TIMEOUT=$((time_limit / 2))" initrd=()
	# Once loaded, Podman's service would turn on the cpu controller.
	job+=' systemd.mask=podman.socket systemd.mask=podman.service'
	! $with_initrd || initrd=(-initrd "$(initrd_file "$2")")
	exec timeout "$time_limit" "${qemu[@]}" -accel "tcg,thread=$threads" "${initrd[@]}" \
		-nodefaults -nic none -display none -no-reboot -serial "file:$1/console" \
		-drive "if=none,id=disk,format=raw,file=$1/disk.img,cache=unsafe" \
		-device nvme,serial=root,drive=disk -kernel "$(kernel_file "$2")" \
		-append "root=/dev/nvme0n1 rootwait rw quiet panic=-1 preempt=full $kernel_options $job"
}

# report DIRECTORY BOOT
report() {
	local out=$1/out-$2
	echo "Guest ${1##*/}, boot $2:"
	mkdir "$out"
	if ! debugfs -R "cat out-$2.tar" "$1/disk.img" 2>/dev/null | tar -xC "$out" 2>/dev/null ||
		[ ! -f "$out/status" ]; then
		echo "FAIL the guest left no result. Its console ends:"
		tail -n 40 "$1/console"
		return 1
	fi
	cat "$out/log" "$out/figures"
	[ "$(cat "$out/status")" = 0 ] || return 1
	[ -z "${GUEST_KEEP-}" ] || cp -r "$out/traces/." "$GUEST_KEEP"
	[ -z "$(ls "$out/traces")" ] || GUEST_TRACES=$out/traces "$tests_dir/run" "$tests_dir/guest/afterwards.sh"
}

# share_of TESTS INDEX leaves out the tests that fall to other kernels.
share_of() {
	local word turn=0
	for word in $1; do
		[[ $word == any:* ]] && ((turn++ % ${#kernels[@]} != $2)) || printf '%s ' "${word#any:}"
	done
}

# run_guests MACHINE TESTS boots every kernel at once. A semicolon in TESTS is a reboot. The tests
# that begin with "any:" do not depend on the kernel, so the kernels take them in turns.
run_guests() {
	local kernel number reboots=${2//[^;]/}
	threads=single
	"machine_$1"
	for number in "${!kernels[@]}"; do make_disk "$work/$1-${kernels[number]}" "$(share_of "$2" "$number")"; done
	for ((number = 1; number <= ${#reboots} + 1; number++)); do
		for kernel in "${kernels[@]}"; do boot "$work/$1-$kernel" "$kernel" & done
		wait
		# shellcheck disable=SC2034 # run exits with it
		for kernel in "${kernels[@]}"; do report "$work/$1-$kernel" $number || status=1; done
	done
}
