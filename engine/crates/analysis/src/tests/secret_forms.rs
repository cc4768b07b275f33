//! Forms of secret, written as templates that are filled at run time.

use winze_document::Skip;
use winze_secrets::{mask_secrets, resembles_secret, withheld_by_name};

use super::document;
use crate::analyze;

const DIGITS: &str = "0123456789";
const SMALL: &str = "abcdefghijklmnopqrstuvwxyz";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Fills each `«kind length»` with drawn characters. Returns the text, and the text as it is to be masked.
/// `«=text»` is a secret that is written out, and `‹kind length›` is drawn but stays.
fn fill(form: &str, random: &mut fastrand::Rng) -> (String, String) {
    let (mut text, mut masked) = (String::new(), String::new());
    for piece in form.split_inclusive(['»', '›']) {
        let (plain, slot) = piece.split_once(['«', '‹']).unwrap_or((piece, ""));
        let alnum = [DIGITS, SMALL, CAPITALS].concat();
        let value = match slot.trim_end_matches(['»', '›']).split_at_checked(1) {
            None => String::new(),
            Some(("=", written)) => written.to_owned(),
            Some((kind, length)) => {
                let alphabet = match kind {
                    "a" => alnum,
                    "b" => alnum + "+/",
                    "u" => alnum + "-_",
                    "s" => [DIGITS, SMALL, "!@#$%^&*(-_=+)"].concat(),
                    "h" => [DIGITS, "abcdef"].concat(),
                    "A" => [DIGITS, CAPITALS].concat(),
                    _ => DIGITS.to_owned(),
                };
                (0..length.parse().unwrap())
                    .filter_map(|_| random.choice(alphabet.as_bytes()))
                    .map(|&b| char::from(b))
                    .collect()
            }
        };
        text += &[plain, &value].concat();
        masked +=
            &[plain, &if slot.ends_with('»') { "*".repeat(value.len()) } else { value }].concat();
    }
    (text, masked)
}

/// Each form as it is, with CRLF, and inside a JSON string.
fn check(forms: &[&str]) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut wrong = Vec::new();
    let spellings: [fn(&str) -> String; 3] = [
        |text| text.to_owned(),
        |text| format!("first\n{text}\nlast\n").replace('\n', "\r\n"),
        |text| format!("{{\"text\": {}}}", serde_json::Value::from(format!("{text}\n"))),
    ];
    for form in forms {
        for spell in spellings {
            let (text, expected) = fill(&spell(form), &mut random);
            let masked = mask_secrets(text.clone());
            if masked != expected || mask_secrets(masked.clone()) != masked {
                wrong.push(format!("{text:?}\n{masked:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn providers_tokens_keep_only_their_prefix() {
    check(&[
        "winze_«h64»",
        "ghs_«a36»",
        "see glpat-«u27»«=.01.»«a9».",
        "glrt-«u30»",
        "gldt-«u20»",
        "ASIA«A16»",
        "ABSK«b120»",
        "bedrock-api-key-«b200»",
        "AQ.Ab«u48»",
        "1//0«u100»",
        "«a3»«=8Q~»«u34»",
        "«a52»«=JQQJ99»«a26»",
        "«b76»«=+ASt»«b6»«===»",
        "xoxe.xoxp-«u60»",
        "rk_live_«a99»",
        "sk-svcacct-«u150»",
        "sk-or-v1-«h64»",
        "xai-«a80»",
        "npm_«a36»",
        "pypi-Ag«u90»",
        "hf_«a34»",
        "hvb.«u90»",
        "AGE-SECRET-KEY-1«A58»",
        "dckr_oat_«u32»",
        "«a14»«=.atlasv1.»«a67»",
        "glsa_«a32»«=_»«h8»",
        "/bot‹d10›:AA«u33»/send",
        "dapi«h32»",
        "token = \"ghp_«a36»\"",
        "https://x-access-token:ghs_«a36»@example.com/a",
    ]);
}

#[test]
fn private_keys_of_every_format_lose_their_private_parts() {
    check(&[
        r#"{"d":"«u43»","kty":"EC","crv":"P-256","x":"‹u43›","y":"‹u43›"}"#,
        "{\n \"kty\": \"RSA\",\n \"n\": \"‹u342›\",\n \"p\": \"«u171»\",\n \"qi\": \"«u171»\"\n}",
        "const jwk = { kty: 'oct', k: '«u43»' }",
        "<RSAKeyValue><Modulus>‹b344›</Modulus><P>«b172»</P><D>\n  «b64»\n  «b20»\n</D></RSAKeyValue>",
        "[Interface]\nPrivateKey = «b43»«==»\n[Peer]\nPublicKey = ‹b43›=\nPresharedKey=«b43»«==»",
        "Public-Lines: 1\n‹b64›\nPrivate-Lines: 2\n«b64»\n«b24»\nPrivate-MAC: ‹h40›",
        "-----BEGIN OpenVPN Static key V1-----\n«h32»\n«h32»\n-----END OpenVPN Static key V1-----",
        "der = «=MIIEvQIBADANBgkqhkiG9w0BAQEFAAS»«b300»",
    ]);
}

#[test]
fn random_values_under_names_for_secrets_are_masked() {
    check(&[
        r#"{"password":"«a24»","user":"admin"}"#,
        "SECRET_KEY = '«s50»'",
        "export Api_Token=«a32»",
        "client-secret: «u40» # old",
        "db.passwd = «a16»",
        "PGPASSWORD=«a20» psql",
        "STRIPE_KEY=«h32»",
        "api_key: «h8»«=-»«h4»«=-»«h4»«=-»«h4»«=-»«h12»",
        "password: «=Summer2024!»",
        "'apiKey' => '«h32»',",
        "token := \"«h40»\"",
        "const TOKEN: &'static str = \"«a32»\";",
        "api_key: str = \"«a32»\"",
        "var secret string = `«a32»`",
        "char secret[] = \"«a32»\";",
        "key = []byte(\"«a32»\")",
        "secret = b'«b40»'",
        "secret = \"\"\"«a32»\"\"\"",
        "String token =\n    \"«a32»\";",
        "env['JWT_SECRET'] = \"«h64»\"",
        "define('DB_PASSWORD', '«a20»');",
        "ds.setPassword(\"«a20»\");",
        "getenv(\"API_TOKEN\", \"«a32»\")",
        "process.env.SECRET || '«a32»'",
        "auth=(\"admin\", \"«a20»\")",
        "#define API_KEY \"«h32»\"",
        "ENV NPM_TOKEN «a36»",
        "requirepass «a24»",
        "API key: «h32»",
        "<password>«a20»</password>",
        "<Secret><![CDATA[«a20»]]></Secret>",
        "<add key=\"ApiKey\" value=\"«h32»\"/>",
        "<string name=\"api_key\">«a32»</string>",
        "<key>API_KEY</key>\n<string>«a32»</string>",
        "<name>db.password</name>\n<value>«a20»</value>",
        "- name: DB_PASSWORD\n  value: «a20»",
        "token: >-\n  «b64»\n  «b40»\nnext: 1",
        "api_keys = [\"«a32»\", \"«a32»\"]",
        "tokens:\n  - «a32»\n  - «a32»",
        "\"db_password\": {\n  \"value\": \"«a20»\"",
        "variable \"token\" {\n  type = string\n  default = \"«a32»\"\n}",
        "//example.com/:_authToken=\"«a36»\"",
        "_auth=«b32»",
        r#"{"auths":{"example.com":{"auth":"«b40»"}}}"#,
        "client-key-data: «b200»",
        "secret_key_base: «h128»",
        "<Password Type=\"text\">«a20»</Password>",
        "SECRET = (\n  \"«a32»\"\n  \"«a32»\"\n)",
        "token = getenv(\"T\", \"«a32»\")",
        "**Password:** «a20»",
    ]);
}

#[test]
fn logins_are_masked_wherever_they_are_written() {
    check(&[
        "postgres://a:«a9»«=/»«a9»@db/x",
        "postgres://a:«=$»«a19»@db/x",
        "amqp://a:«=x7<Qp'2>»«a12»@mq",
        "amqp://a:«=p#s?w;d!»@mq",
        "https://a@b.example:«=word»@c.example/@d",
        "https://«h40»@example.com/a.git",
        "a:«=word»@tcp(db:3306)/x",
        "mysql://a:«=word»@tcp(db:3306)/x",
        "api=https://example.com/v1;db=a:«=word»@tcp(db:3306)/x",
        "http://localhost:8080/v1,a:«a20»@unix(/run/db.sock)/x",
        "jdbc:oracle:thin:a/«=tiger»@db",
        "jdbc:mysql://db/x?user=a&password=«=word»&ssl=1",
        "https://example.com/?sv=1&sig=«a43»«=%3D»&sp=r",
        "https://example.com/?access_token=«h40»&a=1",
        "Server=db;User Id=sa;Pwd=«=word»;Encrypt=true",
        "Endpoint=sb://x/;SharedAccessKeyName=Root;SharedAccessKey=«b43»«==»",
        "host=db password=«=word» dbname=x",
        "Authorization: Bearer «a32»",
        "-H 'authorization: Basic «=dXNlcjpwYXNz»'",
        "{\"X-Api-Key\": \"«h32»\"}",
        "Cookie: sessionid=«a32»; a=b",
        "run --password=«=word» --token «h40» -v",
        "mysql -u root -p«=word» db",
        "curl -s -u me:«=word» example.com",
        "docker login -u me -p «a20»",
        "redis-cli -a «a20» ping",
        "CREATE USER a IDENTIFIED BY '«=word»';",
        "CREATE ROLE a PASSWORD '«a20»';",
        "db:5432:app:admin:«a20»",
        "admin:$apr1$«a8»«=$»«a22»",
    ]);
}

#[test]
fn every_value_of_a_kubernetes_secret_is_masked() {
    let (text, masked) = fill(
        "data:\n  url: «=cG9zdGdyZXM=»\nkind: Secret\nmetadata:\n  name: db\n  annotations:\n    last: |\n      \
         {\"data\":{\"url\":\"«=cG9zdGdyZXM=»\"},\"kind\":\"Secret\"}\nstringData:\n  a: \"«=two words»\"\n  b: {{ .Values.b }}\n  c: |\n    «=x = 1»\n\
         ---\nkind: ConfigMap\ndata:\n  colour: blue\n---\nitems:\n- data:\n    colour: blue\n  kind: ConfigMap\n- data:\n    a: «=YQ==»\n  kind: Secret\n",
        &mut fastrand::Rng::with_seed(1),
    );
    assert_eq!(mask_secrets(text.replace('\n', "\r\n")), masked.replace('\n', "\r\n"));
    assert_eq!(mask_secrets(text), masked);
    check(&[r#"{"kind":"Secret","data":{"a":"«=YQ==»","b":"«=Yg==»"}}"#]);
}

#[test]
fn code_placeholders_digests_and_public_keys_stay() {
    check(&[
        "uses: docker://alpine:3.19@sha256:‹h64›",
        "oci://example.com:5000/a:1@sha256:‹h64›",
        "http://localhost:5173/@vite/client",
        "password = request.form[\"password\"]",
        "token = base64.b64encode(x509_der)",
        "secret = self.oauth2_client_secret",
        "password: ${DB_PASSWORD}",
        "token: ${{ secrets.GH_TOKEN }}",
        "password = \"<your-password>\"",
        "--password=$DB_PASS",
        "api_key = \"YOUR_API_KEY_HERE\"",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "xoxb-your-bot-token-goes-right-here",
        "\"?password=\"+p+\"&a=1\"",
        "Authorization: Bearer $TOKEN",
        "password_hash = \"‹h64›\"",
        "password: $2b$12$‹a53›",
        "token_sha256: ‹h64›",
        "public_key = \"‹b43›=\"",
        "PublicKeyToken=‹h16›",
        "key_id: ‹h40›",
        "cache_key = \"‹h32›\"",
        "key: ‹h40›",
        "nextPageToken: ‹a40›",
        "secretName: tls-cert-2024",
        "token_url: https://example.com/oauth2/v4/token",
        "\"integrity\": \"sha512-‹b86›==\"",
        "key = \"ssh-ed25519 AAAAC3Nza‹b59›\"",
        "PASSWORD=\nBUILD=‹h40›",
        "TOKEN_RE = \"[A-Za-z0-9]{32}\"",
        "#define RX_PASS_CFG B43_PHY(0x9D)",
        "case ERR_AUTH:\n  MLX5_ERR_MSG(mlx5_dev, 1);",
        "pr_debug(\"key %04x:%04x\", a, b);",
        "auth = OAuth2PasswordBearer",
        "mysql -p database",
        "let key = PrivateKeyDer::from_pkcs8(der);",
        "shift::<PASS1_BITS>(vsubq_s32(x1), t2)",
        "hf_hub_download npm_config_registry winze_engine",
        r#"{"kty":"RSA","n":"‹u342›"}"#,
    ]);
}

#[test]
fn nearly_every_drawn_value_is_recognised() {
    let mut random = fastrand::Rng::with_seed(2);
    for form in [
        "password: «a16»",
        "token = \"«h32»\"",
        "API_KEY=«u32»",
        "secret: «b24»",
        "SECRET_KEY = '«s50»'",
        "a://b:«b24»@c/d",
    ] {
        let misses = (0..1000)
            .map(|_| fill(form, &mut random))
            .filter(|(text, masked)| mask_secrets(text.clone()) != *masked);
        assert!(misses.count() <= 2, "{form}");
    }
}

#[test]
fn masking_any_text_keeps_its_layout_and_is_idempotent() {
    let pieces: Vec<_> = "password|token|key|auth|=|: | |\n|\"|'|\\|\\n|,|;|&|(|)|{|}|<|>|/|@|:|$|é|-|.|://|«a20»|«h32»|«a3»|ghp_|sk-|eyJ|8Q~|kty|d|\
         kind: Secret\n|data:|\n  |curl -u |mysql -p|value|Bearer |RSAKeyValue|Private-Lines:|:5432:|@tcp(|***"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let form: String =
            (0..random.usize(..24)).filter_map(|_| random.choice(&pieces).copied()).collect();
        let text = fill(&form, &mut random).0;
        let masked = mask_secrets(text.clone());
        assert_eq!(text.len(), masked.len());
        assert!(
            text.bytes().zip(masked.bytes()).all(|(a, b)| a == b || b == b'*' && a != b'\n'),
            "{text:?}"
        );
        assert_eq!(mask_secrets(masked.clone()), masked, "{text:?}");
        assert!(masked == text || resembles_secret(&text), "{text:?}");
    }
}

#[test]
fn files_that_hold_only_logins_or_one_secret_are_withheld() {
    for path in
        ["www/.htpasswd", "users.htpasswd", "pgpass.conf", ".git-credentials", ".vault-token"]
    {
        assert_eq!(withheld_by_name(path), Some(Skip::EnvFile), "{path}");
    }
    let word = fill("«h32»\r\n", &mut fastrand::Rng::with_seed(4)).0;
    for path in ["config/credentials/production.key", "api-token.txt", "secrets/db", ".vault_pass"]
    {
        assert_eq!(analyze(path, word.as_bytes(), None), Err(Skip::PrivateKey), "{path}");
    }
    for path in ["REVISION", "token.sha256", "public.key"] {
        assert_eq!(document(path, &word).text, word);
    }
}

#[test]
fn a_query_for_masked_text_is_told_from_an_ordinary_one() {
    let mut random = fastrand::Rng::with_seed(5);
    for query in [
        "ghp_«a36»",
        "ghp_",
        "AKIA",
        "glpat",
        "sk-ant-",
        "sk-ant-api03",
        "xoxb-12",
        "ghp_[A-Za-z0-9]{36}",
        r"\bAKIA\w+",
        "gh[pousr]_",
        r"hvs\.",
        "[0-9a-f]{40}",
        "«a12»",
        "«h16»",
        "BEGIN RSA PRIVATE KEY",
        "postgres://app:word@db",
        "://.*:.*@",
        "password=hunter2",
        r"api_key\s*=\s*.+",
        "Summer2024!",
    ] {
        let query = fill(query, &mut random).0;
        assert!(resembles_secret(&query), "{query}");
    }
    for query in [
        "",
        "password",
        "parse_http_header",
        "hf_hub_download",
        "npm_config_registry",
        "winze_engine",
        "secret_key",
        "SECRET_KEY",
        "Token::new",
        "sha256sum",
        "x86_64",
        "Base64Encoder",
        "XMLHttpRequest",
        "kmalloc_array",
        "connection refused",
        "alpine:3.19",
        "https://example.com/a",
        "token = lexer.next()",
        r"fn \w+\(",
        "task-",
        "ieee80211_hw",
        "CONFIG_X86_64_SMP",
        "asia",
        "i2c_smbus_xfer",
        "token: &str",
        "user@example.com",
    ] {
        assert!(!resembles_secret(query), "{query}");
    }
}

#[test]
fn a_long_password_in_a_command_is_masked_whole_in_any_script() {
    let (short, long) = ("h7Kq2Zp9Lm".repeat(40), "h7Kq2Zp9Lm".repeat(20_000));
    for password in [&short, &long, &"密码七".repeat(30), &"é".repeat(3000)] {
        let command = |password| format!("curl -u admin:{password} https://example.com\n");
        assert!(mask_secrets(command(password)) == command(&"*".repeat(password.len())));
    }
    for form in [
        "mysql -p{} shop",
        "redis-cli -a {} ping",
        "postgres://admin:{}@db.example.com/shop",
        "admin:{}@tcp(db:3306)/shop",
        "api=https://example.com:8443/v1;db=admin:{}@tcp(db:3306)/shop",
        "admin:{}@unix(/run/db.sock)/shop",
        "jdbc:oracle:thin:admin/{}@db",
        "db:5432:shop:admin:{}",
        "CREATE USER admin IDENTIFIED BY '{}';",
    ] {
        let masked = mask_secrets(form.replace("{}", &long));
        assert!(masked == form.replace("{}", &"*".repeat(long.len())), "{form}");
    }
}
