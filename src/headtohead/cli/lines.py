"""Records as lines of JSON on standard output."""

import json
import re
from collections.abc import Mapping
from typing import Any

# What JSON may hold unescaped, but a terminal would act on or a reader of lines would break at.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def json_line(record: Mapping[str, Any]) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(record)) + "\n"
