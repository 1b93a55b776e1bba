#!/bin/sh
# Stands in for the claude CLI. Words in the ticket choose what the agents do.
[ "$1" = --version ] && echo "2.1.358 (Claude Code)" && exit
while [ $# -gt 0 ]; do
    case $1 in --agent) agent=$2 ;; --agent=*) agent=${1#*=} ;; esac
    shift
done
prompt=$(cat)
dir=$(printf %s "$prompt" | grep -o '\.caf/tasks/[A-Z]*-[0-9]*' | head -n 1)
mkdir -p "$dir"
told() { printf %s "$prompt" | grep -q "$1"; }
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }

say "$agent at work, with key made-up-model-key"
case $agent in
caf-planner)
    {
        if told risky && ! told 'go ahead'; then echo 'Status: NEEDS_HUMAN'; else echo 'Status: DRAFT'; fi
        printf '\n## Acceptance Criteria\n\n'
        printf -- '- AC-1: The export has a header. Verify: command: grep -q header export.txt | expect: exit 0\n'
        if told vague && ! told semicolons; then printf '\n## Open Questions\n\n- Q-1 [BLOCKING] Which separator?\n'; fi
    } > "$dir/requirements.md"
    printf '## Backend Tasks\n\n- [ ] Write export.txt (AC-1)\n' > "$dir/tasks.md"
    ;;
caf-backend)
    if [ -e stubborn ]; then echo row; else echo header; fi > export.txt
    echo "Status: SUCCESS" > "$dir/verify-report.md"
    ;;
caf-validator)
    printf 'Status: PASS\n\n| AC | Status | Evidence kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | ran it |\n' \
        > "$dir/validate-report.md"
    ;;
caf-reviewer)
    case $0 in *slow*) sleep 600 ;; esac
    echo "Verdict: APPROVE" > "$dir/review-notes.md"
    ;;
esac
echo '{"type":"result","subtype":"success","is_error":false,"result":"done","total_cost_usd":0.25}'
