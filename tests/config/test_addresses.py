import pytest

from sweepwatch.addresses import split_url


@pytest.mark.parametrize("url", ["http://a", "HTTPS://a_b.example.:4318/x?y=1", "https://[2001:db8::1]:4317"])
def test_an_address_may_have_a_port_a_path_and_a_query(url):
    assert split_url(url, plain=True).scheme in ("http", "https")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("s3cret.example", "starts with https://"),
        ("file:///s3cret", "starts with https://"),
        ("https://", "starts with https://"),
        ("https://a:0/s3cret", "starts with https://"),
        ("https://a:s3cret", "not valid"),
        ("https://[s3cret", "not valid"),
        ("https://a..example/s3cret", "not valid"),
        ("https://$HOST/s3cret", "not expanded"),
        ("https://a/s3cret x", "without spaces"),
        ("https://a/s3cret\nx", "without spaces"),
    ],
)
def test_a_mistake_is_named_and_the_address_is_not(url, words):
    with pytest.raises(ValueError, match=words) as caught:
        split_url(url)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(("url", "words"), [("https://me:s3cret@a/", "password"), ("https://büro.example", "ASCII")])
def test_a_webhook_may_have_what_an_endpoint_may_not(url, words):
    assert split_url(url).hostname
    with pytest.raises(ValueError, match=words):
        split_url(url, plain=True)
