"""TLS for FFmpeg: a camera's certificate is verified, unless the user trusts that camera by its address."""

import socket
import ssl
from urllib.parse import urlsplit

from edgecaps_runtime.sources import STALL_SECONDS
from edgecaps_runtime.system.addresses import TRUSTED

_PORTS = {"https": 443, "rtsps": 322}


def ffmpeg_options(address: str) -> dict[str, str]:
    """The defaults differ between releases of FFmpeg. A plain address gets options too, as it may redirect to TLS."""
    if "://" not in address:
        return {}
    if address.endswith(TRUSTED):
        return {"tls_verify": "0"}
    # PyAV's wheels look for the authorities where the machine that built them had them.
    authorities = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1", "ca_file": authorities} if authorities else {"tls_verify": "1"}


def refusal(address: str) -> str | None:
    """Returns the reason why the camera's certificate is refused, if it is. FFmpeg only reports an I/O error."""
    if address.partition("://")[0] not in _PORTS or address.endswith(TRUSTED):
        return None
    try:
        parts = urlsplit(address)
        with socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), STALL_SECONDS) as plain:
            ssl.create_default_context().wrap_socket(plain, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        return f"its certificate is not trusted: {cause}. If this is your own camera, end its address with {TRUSTED}"
    except (OSError, ValueError):
        pass
    return None
