"""Heuristics that tell whether a config's text may hold a secret."""

import re

# Any part of an address may be a secret, since many cameras take a token in the path.
_SECRET = re.compile(
    r"(?i)(?<!csi):/|@|[\w\]]:\d+/|#.*\w:\S|[?&;]\w+=(?![\dx]+\b)|(pass\w*|pw\w*|token|key|secret)[\"']?\s*([=:]|is\b|was\b)"
)
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|[ \t]*#.*""")


def may_hold_secrets(text: str) -> bool:
    return bool(_SECRET.search(text))


def without_comments(text: str) -> str:
    """No rule can tell whether a comment holds a password."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)
