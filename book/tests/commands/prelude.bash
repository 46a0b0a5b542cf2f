# Bash reads this before a block. It notes each failure in $BLOCK_FAILURES, as "LINE STATUS COMMAND":
# a file, because the status of a subshell or a background job is easily lost.
unset BASH_ENV
set -o pipefail -o errtrace -o functrace
ulimit -Sn 1024

_failed() {
    local line=$1 command=$2 status
    shift 2
    for status; do
        # 141 is SIGPIPE, which a writer gets when `head` has read enough.
        ((status == 0 || status == 141)) && continue
        echo "$line $status ${command%%$'\n'*}" >>"$BLOCK_FAILURES"
        exit "$status"
    done
}
trap '_failed "$LINENO" "$BASH_COMMAND" "${PIPESTATUS[@]}" $?' ERR

# Bash forgets a job that has ended, so each is noted as it starts.
_jobs=()
_note_jobs() {
    local id
    # Through a file, because a subshell is not told of the jobs that have ended.
    jobs -p >"$BLOCK_FAILURES.jobs"
    for id in $! $(<"$BLOCK_FAILURES.jobs"); do _jobs[id]=${_jobs[id]:-running}; done
}
trap '[[ -z $! || ${_jobs[$!]} ]] || ((BASH_SUBSHELL)) || _note_jobs' DEBUG

_reap() {
    local id status
    for id; do
        [[ ${_jobs[id]} != reaped ]] || continue
        _jobs[id]=reaped
        builtin wait "$id" && status=0 || status=$?
        # These are the ends of a job that the block itself has killed.
        [[ $status =~ ^(0|130|137|143)$ ]] || echo "0 $status a job in the background" >>"$BLOCK_FAILURES"
    done
}

# The real one succeeds whatever became of the jobs.
wait() {
    if [[ $1 == -* ]]; then
        builtin wait "$@"
    elif (($#)); then
        _reap "$@"
    elif ((BASH_SUBSHELL)); then
        _reap $(jobs -p)
    else
        _reap "${!_jobs[@]}"
    fi
}

trap '[[ -s $BLOCK_FAILURES ]] || { : >"$BLOCK_FAILURES.typed"; wait; }' EXIT
