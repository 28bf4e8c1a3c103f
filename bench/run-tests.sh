#!/usr/bin/env bash
# Runs the test binaries and the examples of a bundle side by side, on a machine with a GPU and no Go.
#
#   run-tests.sh [--sanitize[=TOOL]] [PACKAGE...] [-test.FLAG=VALUE...]
#
# --sanitize runs them under compute-sanitizer, whose TOOL is memcheck by default, with
# -test.short, since a kernel then takes a hundred times as long to launch, and one test at a time,
# since the sanitizer can crash when threads unload modules at once. A missing GPU is a
# failure, unless TANDEM_REQUIRE_GPU is set and empty. Tests of real matrices need TANDEM_CORPUS.
# Each package's output is kept in TANDEM_TEST_LOGS, by default logs/ beside this script.
set -u
here=$(cd "$(dirname "$0")" && pwd)
logs=${TANDEM_TEST_LOGS:-$here/logs}
export TANDEM_REQUIRE_GPU=${TANDEM_REQUIRE_GPU-1}

wrapper=() binaries=() flags=()
for arg; do
	case $arg in
	--sanitize) wrapper=(compute-sanitizer --error-exitcode 1 --report-api-errors no --tool memcheck) flags+=(-test.short -test.parallel=1) ;;
	--sanitize=*) wrapper=(compute-sanitizer --error-exitcode 1 --report-api-errors no --kernel-name-exclude kns=cusparse --tool "${arg#*=}") flags+=(-test.short -test.parallel=1) ;;
	-*) flags+=("$arg") ;;
	examples) binaries+=(examples) ;;
	*) binaries+=("$here/tests/${arg//\//-}.test") ;;
	esac
done
((${#binaries[@]})) || binaries=("$here"/tests/*.test examples)

run_suite() {
	if [[ $1 != examples ]]; then
		"${wrapper[@]}" "$1" -test.timeout=9m "${flags[@]}"
		return
	fi
	# The last column of their table is the type for the GPU.
	sed -n 's/^| \[\([a-z]*\)\].*`\([a-z]*\)` |$/\1 \2/p' "$here/examples/README.md" | while read -r name type; do
		(cd "$here/examples/$name" && "${wrapper[@]}" "./$name" -options_file "$name.toml" -mat_type "$type" -device_strict) || exit
	done
}

run_one() {
	local name log
	name=$(basename "$1" .test)
	log=$logs/$name.log
	if run_suite "$1" >"$log" 2>&1; then
		echo "ok    $name ${SECONDS}s"
	else
		printf 'FAIL  %s %ss\n%s\n' "$name" "$SECONDS" "$(head -n 40 "$log")"
		return 1
	fi
}

mkdir -p "$logs" || exit
jobs=() status=0
for binary in "${binaries[@]}"; do
	run_one "$binary" &
	jobs+=($!)
done
for job in "${jobs[@]}"; do
	wait "$job" || status=1
done
exit $status
