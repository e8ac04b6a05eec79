"""Points most generated requests at what fuzz.sh has stored, and at the ends of each range.

Random names, ids and dates would stop at a 400 or a 404.
"""

import atexit
import collections
import os
import zlib

import schemathesis

TIMES = ["2026-03-31T14:05:00Z", "1970-01-01T00:00:00Z", "1969-12-31T23:59:59.5Z", "9999-12-30T22:00:00.999999999Z"]
COUNTS = [1, 3, 20, 50, 200, 2**63, 2**64 - 1]
KNOWN = {
    "project": ["shop"],
    "projects": ["shop"],
    "folder": [os.getcwd()],
    "name": [f"spare{n}" for n in range(1, 10)],
    "merge_into": ["shop"],
    "link": ["/linked"],
    "id": range(1, 200),
    "anchor": range(1, 200),
    "query": ["cart", "total round"],
    "key": ["dummy-key"],
    "offset": COUNTS,
    "limit": COUNTS,
    "bytes": COUNTS,
    "at": TIMES,
    "created_at": TIMES,
    "expires_at": TIMES,
    "since": TIMES,
    "until": TIMES,
}
statuses = collections.defaultdict(collections.Counter)


def steer(value, key=None):
    if isinstance(value, dict):
        return {name: steer(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [steer(item, "id" if key in ("ids", "replaces", "shown", "listed") else None) for item in value]
    if value == "" and key in ("text", "title", "id", "session", "agent", "rename"):
        return "Cart"
    # By the value and not by chance, so that a seed repeats its run.
    draw, known = zlib.crc32(ascii(value).encode()), KNOWN.get(key)
    if known and type(value) is type(known[0]) and draw % 4 != 1:
        return known[draw // 4 % len(known)]
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.path_parameters, case.query, case.body = steer(case.path_parameters), steer(case.query), steer(case.body)
    if case.path in ("/v1/records", "/v1/import") and isinstance(case.body, dict) and "folder" not in case.body:
        case.body.setdefault("project", "shop")
    # Either would turn every later answer into a 423 or a 401.
    if isinstance(case.body, dict) and case.body.get("action") == "lock":
        case.body["action"] = "unlock"
    if case.path.startswith("/v1/tokens/") and case.path_parameters.get("name") == "admin":
        case.path_parameters["name"] = "spare1"


@schemathesis.hook
def after_call(context, case, response):
    statuses[case.operation.label][response.status_code] += 1


@atexit.register
def report():
    """Shows how deep the run went: an operation with no 200 was only ever refused."""
    for label, counts in sorted(statuses.items()):
        print(label, dict(sorted(counts.items())))
