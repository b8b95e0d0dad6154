from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.system import addresses


@given(st.from_regex(r"[a-z@#:/?!& =]{1,12}", fullmatch=True))
def test_any_password_is_escaped_and_hidden(password):
    address = f"rtsp://admin:{password}@camera:554/live"
    assert addresses.redact(address) == "rtsp://camera:554/live"
    assert addresses.split_login(addresses.with_escaped_login(address)) == ("rtsp://camera:554/live", "admin", password)


def test_secrets_in_queries_and_pipelines_are_hidden():
    assert addresses.redact("http://camera/v?user=a&password=p#1&n=2") == "http://camera/v?user=a&password=***&n=2"
    assert addresses.redact('rtspsrc user-pw="a b" ! fakesink') == "rtspsrc user-pw=*** ! fakesink"
    assert "ss" not in addresses.redact("http://camera:80/v?pwd=p@ss")
