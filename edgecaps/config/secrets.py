"""Heuristics that tell whether a config's text may hold a secret."""

import re

# Any part of an address may be a secret, since many cameras take a token in the path. A comment that mentions a
# password or a token may hold a secret too.
_SECRET = re.compile(
    r"(?i)(?<!csi):/|@|[\w\]]:\d+/|[?&;]\w+=(?![\dx]+\b)|(pass\w*|pw\w*|token|key|secret)[\"']?\s*([=:]|is\b|was\b)"
)
_SECRET_WORD = re.compile(r"(?i)passw|login|token|secret|\bpin\b")
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|[ \t]*#.*""")


def may_hold_secrets(text: str) -> bool:
    return bool(_SECRET.search(text))


def without_secret_comments(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        return "" if not found[1] and (may_hold_secrets(found[0]) or _SECRET_WORD.search(found[0])) else found[0]

    return _STRING_OR_COMMENT.sub(kept, text)
