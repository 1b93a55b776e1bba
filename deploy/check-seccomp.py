"""Checks a seccomp profile for mistakes that a container engine would skip without a word."""

import ctypes
import json
import sys

# Calls that the libseccomp of a stable distribution may not know yet.
RECENT = {"fchmodat2", "futex_requeue", "futex_wait", "futex_wake", "map_shadow_stack", "mseal"}
UNKNOWN = -1

resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
with open(sys.argv[1], encoding="utf-8") as file:
    profile = json.load(file)

assert profile["defaultAction"] == "SCMP_ACT_ERRNO", "the profile must refuse what it does not list"
for rule in profile["syscalls"]:
    assert rule.keys() <= {"comment", "action", "errnoRet", "names", "args"}, f"unknown key in {rule}"
    assert rule["action"] in {"SCMP_ACT_ALLOW", "SCMP_ACT_ERRNO"}, f"unknown action in {rule}"
    for name in rule["names"]:
        assert name in RECENT or resolve(name.encode()) != UNKNOWN, f"unknown call {name}"
    for condition in rule.get("args", []):
        assert condition.keys() - {"valueTwo"} == {"index", "op", "value"}, f"wrong keys in {condition}"
        assert condition["op"] in {"SCMP_CMP_EQ", "SCMP_CMP_MASKED_EQ"}, f"unknown comparison in {condition}"
