"""Parsing of addresses that may contain passwords, and their redaction for display."""

import ipaddress
import os
import re
from contextlib import suppress
from urllib.parse import quote, unquote

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import sha256

# A single slash is accepted too, because pathlib collapses "//" to "/".
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+]+://|(?i:rtsps?|https?|mqtts?):/")
_NUMBERED_HOST = r"\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-fA-F:.%\w]+\]|localhost"
_HOST = re.compile(
    rf"(?:(?P<numbered>{_NUMBERED_HOST})|(?=[\w.-]*[^\W\d])[\w.-]+)(?P<port>:\d{{1,5}})?(?=[/?;]|#trusted$|$)"
)
_FIELD = re.compile(r"[/?;&][\w.-]+=")
TRUSTED = "#trusted"  # An address that ends with this accepts any TLS certificate.
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_PROPERTY = re.compile(r"""(?P<name>[\w-]+\s*=\s*)?(?P<value>"(?:\\.|[^"\\])*"|'[^']*'|\w+://[^!]*@\S*|\S+)""")
_SECRET_NAME = re.compile(r"(?i)pass|pw|token|key|secret|auth|cookie|header")


def with_variables(address: str) -> str:
    """Fills in each ${NAME} from the environment, which unlike a command line is hidden from other users."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1])
        if not value:
            raise UserError(f"An address uses {found[0]}, which is not set. Set it first: export {found[1]}=...")
        is_in_login = "://" in address[: found.start()] and re.match(r"[^/?]*@", address[found.end() :])
        return quote(value, safe="") if is_in_login else value

    return address if os.path.exists(address) else VARIABLE.sub(value_of, address)


def split_login(address: str) -> tuple[str, str | None, str | None]:
    """Returns the address without its login, the user, and the password.

    People type passwords without escaping them, so a password such as p@ss#1 or 12/ab is accepted.
    """
    scheme, rest = _split_scheme(address)
    host = _HOST.match(rest)
    if "@" not in rest or (host and not host["port"]) or _has_no_login(rest):
        return address, None, None
    at_signs = [index for index, character in enumerate(rest) if character == "@"]
    end = next((index for index in at_signs if _has_no_login(rest[index + 1 :])), at_signs[-1])
    user, _, password = rest[:end].partition(":")
    return scheme + rest[end + 1 :], unquote(user), unquote(password)


def _split_scheme(address: str) -> tuple[str, str]:
    found = _SCHEME.match(address)
    return (found[0], address[found.end() :]) if found else ("", address)


def _has_no_login(text: str) -> bool:
    """Returns whether `text` begins with a host, and any later @ belongs to the path or the query."""
    host = _HOST.match(text)
    if not host:
        return False
    before, at_sign, after = text.rpartition("@")
    other = _HOST.match(after)
    if not at_sign or host["numbered"] or not other:
        return True
    return bool(_FIELD.search(before)) and not (other["numbered"] or other["port"] or "/" in after)


def with_escaped_login(address: str) -> str:
    bare, user, password = split_login(address)
    if user is None:
        return address
    return bare.replace("://", f"://{quote(user, safe='')}:{quote(password or '', safe='')}@", 1)


def is_address(text: str) -> bool:
    """An address may lack its scheme. The name of an existing file is never an address."""
    if re.fullmatch(r"(csi://)?\d{1,3}([?&](size|fps)=[\dx]+)*", text):  # a local camera
        return False
    has_secret = re.match(r"(//)?[^/\s=]*:[^\\].*@|[\w.:\[\]-]+(/\S*)?[?;&][\w.-]+=|[\d.]{7,}/\S*=|[\w.-]+:\d+/", text)
    return bool(_SCHEME.match(text) or has_secret) and not os.path.exists(text)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def redact(text: str) -> str:
    """Reduces an address to its scheme and host, also inside a GStreamer pipeline or a message.

    The path is left out, because many cameras take an access token in it.
    """
    if not is_address(text):
        return _PROPERTY.sub(_redacted_property, text) if " " in text and not os.path.exists(text) else text
    bare, _, _ = split_login(text.removeprefix("//"))
    scheme, rest = _split_scheme(bare)
    host = _HOST.match(rest)
    return scheme + (host[0] if host else "...")


def _redacted_property(found: re.Match[str]) -> str:
    name, value = found["name"] or "", found["value"]
    if _SECRET_NAME.search(name):
        return f"{name}***"
    scheme = _SCHEME.search(value)
    start = scheme.start() if scheme else len(value) - len(value.lstrip("\"'"))
    address = value[start:].rstrip("\"'")
    shown = redact(address) if is_address(address) else address
    return name + value[:start] + shown + value[start + len(address) :]


def source_key(source: str) -> str:
    """Returns a key that identifies a source but shows no secrets. A digest stands in for what `redact` removes."""
    source = source.removesuffix(TRUSTED)
    shown = redact(source)
    is_a_key = re.fullmatch(r"\w+://[\w.:\[\]-]+ [0-9a-f]{6}", source)
    if shown == source or is_a_key:
        return source
    bare, _, _ = split_login(source)
    return f"{shown} {sha256(bare.encode(errors='replace'))[:6]}"


def shown_name(source: str, position: int) -> str:
    """A redacted name gets the source's position, to tell apart cameras on one host, such as a recorder's channels."""
    filled = source
    if " ! " not in source:
        with suppress(UserError):  # A caller that reads the frames itself need not set the address's variables.
            filled = with_variables(source)
    if is_address(filled):
        return f"{redact(filled)} #{position}"
    return source if redact(source) == source else f"{redact(source)} #{position}"
