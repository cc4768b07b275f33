//! The proxy variables. The hub is on loopback too, so a request that goes round a proxy is seen.

use std::io::Read;

use super::*;
use crate::http::Proxies;

fn proxy() -> Server {
    Server::replying(&[reply("200 OK", "by proxy")])
}

/// Takes a SOCKS5 request for an IPv4 address, and says which it was.
fn socks(stream: &mut TcpStream) -> String {
    let (mut greeting, mut request) = ([0; 3], [0; 10]);
    stream.read_exact(&mut greeting).unwrap();
    stream.write_all(&[5, 0]).unwrap();
    stream.read_exact(&mut request).unwrap();
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    let [5, 1, 0, 1, a, b, c, d, high, low] = request else { panic!("{request:?}") };
    format!("socks {a}.{b}.{c}.{d}:{}\n", u16::from_be_bytes([high, low]))
}

#[test]
fn a_download_takes_the_proxy_of_its_scheme_before_the_one_for_all() {
    let (hub, right, wrong) = (Server::replying(&[whole()]), proxy(), proxy());
    let bare = format!("user:word@{}", right.address);
    for variables in [
        [("HTTP_PROXY", &*bare), ("ALL_PROXY", &wrong.url)],
        [("HTTP_PROXY", ""), ("http_proxy", &right.url)],
        [("HTTPS_PROXY", &wrong.url), ("all_proxy", &right.url)],
    ] {
        assert_eq!(hub.config("a/b", &variables).unwrap(), "by proxy");
    }
    assert!(right.requests()[0].starts_with(&format!("get {}a/b/", hub.url)));
    assert_eq!(right.headers("proxy-authorization")[0], "basic dxnlcjp3b3jk");
    assert_eq!((hub.requests().len(), wrong.requests().len()), (0, 0));
}

#[test]
fn https_is_tunnelled_and_a_refusal_is_final() {
    let (hub, wrong) = (Server::replying(&[whole()]), proxy());
    let right = Server::replying(&[reply("403 Forbidden", "")]);
    let endpoint = format!("https://{}", hub.address);
    let variables = [
        ("HF_ENDPOINT", &*endpoint),
        ("HF_TOKEN", "given"),
        ("HTTPS_PROXY", &right.url),
        ("ALL_PROXY", &wrong.url),
    ];
    hub.config("a/b", &variables).unwrap_err();
    assert!(right.requests()[0].starts_with(&format!("connect {} ", hub.address)));
    assert_eq!(right.headers("authorization"), [""]);
    assert_eq!((hub.requests().len(), wrong.requests().len()), (0, 0));
}

#[test]
fn a_socks_proxy_is_used() {
    let hub = Server::replying(&[whole()]);
    let proxy = Server::after(socks, |_| reply("200 OK", "by proxy"));
    let url = format!("socks5://{}", proxy.address);
    assert_eq!(hub.config("a/b", &[("ALL_PROXY", &url)]).unwrap(), "by proxy");
    assert!(proxy.requests()[0].starts_with(&format!("socks {}\nget /a/b/", hub.address)));
}

#[test]
fn a_proxy_that_cannot_be_used_is_not_gone_round() {
    let hub = Server::replying(&[whole()]);
    for url in ["ftp://user:secret@127.0.0.1", "http://user:secret@127.0.0.1:port", "http://"] {
        let why = hub.config("a/b", &[("ALL_PROXY", url)]).unwrap_err();
        assert!(why.contains("ALL_PROXY") && !why.contains("secret"), "{why}");
    }
    assert_eq!(hub.requests().len(), 0);
}

#[test]
fn no_proxy_covers_subdomains_and_networks() {
    let (hub, proxy) = (Server::replying(&[reply("200 OK", "directly")]), proxy());
    for (exceptions, host, way) in [
        ("corp.test", "hub.corp.test", "directly"),
        ("other.test, .corp.test", "hub.corp.test", "directly"),
        ("corp.test", "corp.test", "directly"),
        ("corp.test", "notcorp.test", "by proxy"),
        ("127.0.0.0/8", "127.0.0.1", "directly"),
        ("*", "corp.test", "directly"),
    ] {
        let proxies = Proxies::of(&lookup(&[("ALL_PROXY", &proxy.url), ("no_proxy", exceptions)]));
        let client = proxies.client().unwrap().resolve(host, hub.address).build().unwrap();
        let response = client.get(format!("http://{host}:{}/", hub.address.port())).send().unwrap();
        assert_eq!(response.text().unwrap(), way, "{host} with {exceptions}");
    }
}
