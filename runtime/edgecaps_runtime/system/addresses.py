"""Addresses that carry passwords."""

import re
from urllib.parse import quote, unquote

# Greedy up to the last @, because people type passwords such as p@ss#1 as they are.
_LOGIN = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+]*://)(?P<login>.*)@")
_SECRET_FIELD = re.compile(
    r"""(?i)((?<=[?&\s_-])(?:pass\w*|pwd|pw|token|key|secret|auth)\s*=\s*)("[^"]*"|'[^']*'|[^&\s]*)"""
)


def split_login(address: str) -> tuple[str, str | None, str | None]:
    """The address without its login, the user and the password."""
    found = _LOGIN.match(address)
    if not found or re.match(r"[^:/]*(:\d+)?/", found["login"]):  # then the @ is part of the path
        return address, None, None
    user, _, password = found["login"].partition(":")
    return found["scheme"] + address[found.end() :], unquote(user), unquote(password)


def with_escaped_login(address: str) -> str:
    bare, user, password = split_login(address)
    if user is None:
        return address
    return bare.replace("://", f"://{quote(user, safe='')}:{quote(password or '', safe='')}@", 1)


def redact(text: str) -> str:
    """An address or a pipeline that is safe to show."""
    return _LOGIN.sub(r"\g<scheme>", _SECRET_FIELD.sub(r"\1***", text))
