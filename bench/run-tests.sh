#!/usr/bin/env bash
# Runs the test binaries and the examples of a bundle side by side, on a machine with a GPU and no Go.
#
#   run-tests.sh [--sanitize[=TOOL]] [PACKAGE...] [-test.FLAG=VALUE...]
#
# --sanitize runs them under compute-sanitizer, whose TOOL is memcheck by default. Launches are then
# slow, so it takes the emulator's share of each suite, which is small and reaches every kernel. Suites
# take turns, since they would starve each other, and so do tests, since the sanitizer can crash when
# threads unload modules at once. A missing GPU is a
# failure, unless TANDEM_REQUIRE_GPU is set and empty. Tests of real matrices need TANDEM_CORPUS.
# Each package's output is kept in TANDEM_TEST_LOGS, by default logs/ beside this script.
set -u
here=$(cd "$(dirname "$0")" && pwd)
logs=${TANDEM_TEST_LOGS:-$here/logs}
export TANDEM_REQUIRE_GPU=${TANDEM_REQUIRE_GPU-1}

tool='' wrapper=() binaries=() flags=()
for arg; do
	case $arg in
	--sanitize) tool=memcheck ;;
	--sanitize=*) tool=${arg#*=} ;;
	-*) flags+=("$arg") ;;
	examples) binaries+=(examples) ;;
	*) binaries+=("$here/tests/${arg//\//-}.test") ;;
	esac
done
((${#binaries[@]})) || binaries=("$here"/tests/*.test examples)
if [[ $tool ]]; then
	export TANDEM_SANITIZE=$tool
	# What the emulator skips, and the tests of the host's memory, to which the tool adds.
	skipped='TwentyRuns|UseAfterClose|PanicInACallback|KnownHardCases|AllocatesAConstant|NothingGrows'
	flags=(-test.short -test.parallel=1 -test.skip="$skipped" "${flags[@]}")
	# A suite with nothing for the GPU makes no call, and what vendors' kernels do with their own memory is not ours to check.
	wrapper=(compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no --require-cuda-init no --show-backtrace device)
	# This also leaves out the repeated launches, which internal/conform renames.
	[[ $tool == racecheck ]] && wrapper+=(--kernel-name 'regex=^[a-z_]+$')
	[[ $tool == initcheck ]] && wrapper+=(--kernel-name-exclude kns=cusparse)
fi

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
	if [[ $tool ]]; then
		run_one "$binary" || status=1
	else
		run_one "$binary" &
		jobs+=($!)
	fi
done
for job in "${jobs[@]}"; do
	wait "$job" || status=1
done
exit $status
