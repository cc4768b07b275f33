//! The table of rules: literals that betray a secret, and the shape of what is around them.

use super::bytes::{ALNUM, Alphabet, BASE64, DOTTED, ENCODED, HEX, URL_SAFE};
use super::keys::KEY_MARKER;
use Shape::*;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// A prefix, then at least so many bytes of an alphabet.
    Token(Alphabet, usize),
    /// The same after a prefix that ordinary names have too, so it must also look random.
    Random(Alphabet, usize),
    /// A mark in the middle of a token, with at least so many bytes before and after it.
    Marked(Alphabet, usize, usize),
    AwsKeyId,
    Jwt,
    /// A word that may be part of a name for a secret. Its case is ignored.
    Name,
    /// A parameter or cookie whose name alone means little. Its case is ignored.
    Parameter,
    /// What comes before the password of a database's user. Its case is ignored.
    Sql,
    Url,
    /// What follows `user:password` where there is no scheme.
    Address,
    /// A program, and its flags that take a password, or `user:password`.
    Command(&'static [&'static str]),
    /// The port in a line of `.pgpass`.
    Pgpass,
    Pem,
    /// Lines of key material follow at once.
    KeyLines,
    Jwk,
    /// An element, and its private children.
    Xml(&'static [&'static str]),
    /// The `kind` of a Kubernetes Secret.
    Manifest,
}

impl Shape {
    pub fn ignores_case(self) -> bool {
        matches!(self, Name | Parameter | Sql)
    }
}

const TILDED: Alphabet = |b| DOTTED(b) || b == b'~';
const CRYPT: Alphabet = |b| BASE64(b) || matches!(b, b'.' | b'$');
const WEBHOOK: Alphabet = |b| URL_SAFE(b) || matches!(b, b'/' | b'@');

/// Each literal has at least three bytes. Of the rules that match at one place, the first to find a secret wins.
#[rustfmt::skip]
pub(crate) const RULES: &[(&[&str], Shape)] = &[
    (&["winze_"], Token(HEX, 32)),
    // GitHub, GitLab, Atlassian, Sourcegraph
    (&["ghp_", "gho_", "ghu_", "ghr_"], Token(ALNUM, 30)),
    (&["ghs_"], Random(DOTTED, 30)),
    (&["github_pat_"], Token(URL_SAFE, 50)),
    (&["glpat-", "gldt-", "glrt-", "glrtr-", "glcbt-", "glptt-", "glft-", "glimt-", "gloas-", "glsoat-",
       "glffct-", "glwt-", "glagent-", "GR1348941"], Token(DOTTED, 20)),
    (&["ATATT3", "ATCTT3", "ATBB", "BBDC-"], Random(ENCODED, 24)),
    (&["sgp_"], Random(URL_SAFE, 40)),
    // AWS and Bedrock
    (&["AKIA", "ASIA", "ABIA", "ACCA"], AwsKeyId),
    (&["ABSK", "bedrock-api-key-", "IQoJb3JpZ2lu", "FwoGZXIvYXdz", "FQoGZXIvYXdz"], Random(BASE64, 40)),
    // Google and Firebase
    (&["AIza"], Token(URL_SAFE, 35)),
    (&["ya29.", "AQ.Ab"], Token(DOTTED, 30)),
    (&["GOCSPX-"], Token(URL_SAFE, 24)),
    (&["1//0"], Random(URL_SAFE, 40)),
    (&[":APA91b"], Marked(URL_SAFE, 0, 100)),
    // Azure: client secrets, keys of services and DevOps, and webhooks
    (&["7Q~", "8Q~"], Marked(TILDED, 3, 30)),
    (&["JQQJ9"], Marked(BASE64, 32, 10)),
    (&["+ASt", "+ACR", "+ASb", "+AEh", "+ARm", "+ABa", "+AMC", "ACDb", "AzCa", "AzSe", "AIoT"], Marked(BASE64, 32, 5)),
    (&["AzFu"], Marked(|b| URL_SAFE(b) || b == b'=', 44, 5)),
    (&["webhook.office.com/webhookb2/"], Random(WEBHOOK, 60)),
    // Other clouds and hosts
    (&["dop_v1_", "doo_v1_", "dor_v1_"], Token(HEX, 64)),
    (&["HRKU-", "nfp_", "rnd_", "vcp_", "vck_", "cfut_", "cfat_", "tskey-", "sbp_", "sb_secret_", "napi_",
       "pscale_tkn_", "pscale_pw_", "pscale_oauth_", "AVNS_", "fo1_", "LTAI", "AKID"], Random(URL_SAFE, 18)),
    (&["fm1r_", "fm1a_", "fm2_"], Random(ENCODED, 60)),
    (&["dapi"], Token(HEX, 32)),
    // Chat and mail
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xoxo-"], Token(URL_SAFE, 20)),
    (&["xoxd-"], Token(|b| ENCODED(b) || b == b'%', 20)),
    (&["xapp-", "xwfp-", "xkeysib-", "xsmtpsib-"], Random(URL_SAFE, 30)),
    (&["hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/"], Token(BASE64, 40)),
    (&["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], Random(WEBHOOK, 60)),
    (&[":AA"], Marked(URL_SAFE, 8, 32)),
    (&["SG."], Random(DOTTED, 60)),
    (&["key-"], Token(HEX, 32)),
    (&["EAA"], Random(ALNUM, 100)),
    // Payments and shops
    (&["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_"], Token(ALNUM, 20)),
    (&["whsec_"], Token(BASE64, 24)),
    (&["sq0atp-", "sq0csp-"], Token(URL_SAFE, 22)),
    (&["shpat_", "shpss_", "shpca_", "shppa_"], Token(HEX, 32)),
    // Models
    (&["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-v1-"], Token(URL_SAFE, 32)),
    (&["sk-", "xai-", "pplx-", "nvapi-", "tvly-", "pcsk_", "lsv2_", "wandb_v1_"], Random(URL_SAFE, 32)),
    (&["hf_", "api_org_", "gsk_", "r8_"], Random(ALNUM, 30)),
    // Packages and images
    (&["npm_"], Token(ALNUM, 36)),
    (&["pypi-Ag"], Token(URL_SAFE, 40)),
    (&["rubygems_", "CLOJARS_"], Token(HEX, 48)),
    (&["dckr_pat_", "dckr_oat_", "SWMTKN-"], Token(URL_SAFE, 24)),
    (&["oy2", "AKCp", "cmVmdGtu"], Random(ALNUM, 43)),
    // Vaults and infrastructure
    (&["hvs.", "hvb.", "hvr.", "pul-"], Random(URL_SAFE, 24)),
    (&["AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1"], Token(ALNUM, 50)),
    (&[".atlasv1."], Marked(URL_SAFE, 14, 40)),
    (&["dp.pt.", "dp.st.", "dp.ct.", "dp.sa.", "dt0c01."], Random(DOTTED, 40)),
    (&["ops_eyJ"], Token(ENCODED, 60)),
    // Monitoring, CI and work tools
    (&["glc_", "glsa_", "sntrys_", "sntryu_", "eyJrIjoi"], Random(ENCODED, 32)),
    (&["NRAK-", "NRII-", "sqp_", "squ_", "sqa_", "CCIPAT_", "bkua_", "PMAK-", "figd_", "phx_", "CFPAT-",
       "pat-na1-", "pat-eu1-"], Random(URL_SAFE, 27)),
    (&["lin_api_", "lin_oauth_", "ntn_", "secret_"], Random(ALNUM, 40)),
    (&["sk.eyJ"], Token(DOTTED, 40)),
    (&["eyJ"], Jwt),
    // In base64: Docker's `{"auths":`, and the opening markers of private keys
    (&["eyJhdXRocyI6", "ewoJImF1dGhzIjog"], Token(BASE64, 24)),
    (&["LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURS", "LS0tLS1CRUdJTiBFQyBQUklWQVRF",
       "LS0tLS1CRUdJTiBEU0EgUFJJVkFURS", "LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEU",
       "LS0tLS1CRUdJTiBFTkNSWVBURUQgUFJJVkFURS", "LS0tLS1CRUdJTiBQR1AgUFJJVkFURS"], Token(BASE64, 32)),
    // Private keys without their markers: RSA, then EC, Ed25519 and OpenSSH
    (&["IBADANBgkqhkiG9w0BAQEFAAS", "IBAAKBgQ", "IBAAKCAQEA", "IBAAKCAYEA", "IBAAKCAgEA"], Marked(BASE64, 5, 30)),
    (&["MHcCAQEEI", "MIGHAgEAMBMG", "MC4CAQAwBQYDK2V", "b3BlbnNzaC1rZXktdjE"], Token(BASE64, 40)),
    (&[KEY_MARKER], Pem),
    (&["Private-Lines:", "BEGIN OpenVPN Static key V1"], KeyLines),
    (&["kty"], Jwk),
    (&["RSAKeyValue"], Xml(&["D", "P", "Q", "DP", "DQ", "InverseQ"])),
    (&["DSAKeyValue"], Xml(&["X"])),
    // Logins. First the lines of htpasswd and shadow files
    (&[":$apr1$", ":$2a$", ":$2b$", ":$2y$", ":$1$", ":$5$", ":$6$", ":$y$", ":{SHA}", ":$$apr1$$", ":$$2y$$"],
     Marked(CRYPT, 1, 20)),
    (&["://", r":\/\/", r":\\/\\/"], Url),
    (&["@tcp(", "@unix(", "jdbc:oracle:"], Address),
    (&[":5432:", ":*:*:"], Pgpass),
    (&["curl "], Command(&["-u", "--user", "--proxy-user"])),
    (&["mysql", "mariadb", "sshpass", "mongosh", "mongodump", "mongorestore", "mongo ", " login "], Command(&["-p"])),
    (&["redis-cli"], Command(&["-a"])),
    (&["sqlcmd"], Command(&["-P"])),
    (&["ldapsearch", "ldapadd", "ldapmodify"], Command(&["-w"])),
    // Values under names
    (&["Secret"], Manifest),
    (&["pass", "pwd", "_pw", "secret", "token", "key", "auth", "cred", "bearer", "psk", "_pat", "salt", "pepper"], Name),
    (&["identified by "], Sql),
    (&["sig=", "signature=", "session=", "sessionid=", "sessid=", ".sid=", "?code=", "&code="], Parameter),
];
