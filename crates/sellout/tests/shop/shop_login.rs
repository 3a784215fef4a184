//! A shop's own login, and logging out.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::support::*;

const BUYER_SECRET: &str = "the-storefronts-own-secret-0123456789";

/// One of the keys of the shop's login.
struct Signer(&'static str, EncodingKey);

impl Signer {
    fn new(id: &'static str) -> Self {
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        Self(id, EncodingKey::from_ec_der(key.to_pkcs8v1().unwrap().as_ref()))
    }

    fn sign(&self, mut claims: Value) -> String {
        claims["exp"] = json!(jsonwebtoken::get_current_timestamp() + 3600);
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(self.0.to_owned());
        jsonwebtoken::encode(&header, &claims, &self.1).unwrap()
    }

    fn public(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.1, Algorithm::ES256).unwrap());
        key["kid"] = json!(self.0);
        key
    }
}

async fn publish(listener: TcpListener, keys: Arc<Mutex<Value>>) {
    while let Ok((mut connection, _)) = listener.accept().await {
        let mut head = BufReader::new(&mut connection).lines();
        while head.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
        let body = json!({"keys": *keys.lock().unwrap()}).to_string();
        let answer = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        connection.write_all(answer.as_bytes()).await.ok();
    }
}

#[tokio::test]
async fn the_shops_secret_makes_buyers_and_never_admins() {
    let settings = [
        ("SELLOUT_AUTH__BUYER_SECRET", BUYER_SECRET),
        ("SELLOUT_AUTH__ISSUER", "login"),
        ("SELLOUT_AUTH__AUDIENCE", "sellout"),
    ];
    let shop = Shop::open_with(&settings).await;
    let with = |claims: Value| shop.anyone.bearing(&sign(claims, BUYER_SECRET));

    let ann = with(json!({"sub": "ann", "iss": "login", "aud": ["other", "sellout"], "roles": ["ADMIN", "PAYMENTS"]}));
    assert_eq!(ann.get("/api/me").await.ok()["buyer"], "ann");
    ann.get("/api/admin/stats").await.is(403, "forbidden", "ADMIN");
    for (claims, cause) in [
        (json!({"sub": "ann", "aud": "sellout"}), "iss"),
        (json!({"sub": "ann", "iss": "login"}), "aud"),
        (json!({"sub": "ann", "iss": "elsewhere", "aud": "sellout"}), "issuer"),
        (json!({"sub": "ann", "iss": "login", "aud": "other"}), "audience"),
        (json!({"sub": "ann", "iss": "login", "aud": "sellout", "exp": 1}), "expired"),
    ] {
        with(claims).get("/api/me").await.is(401, "unauthenticated", cause);
    }
    shop.close().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn published_keys_are_followed_through_a_rotation_and_an_outage() {
    let ([old, new, stranger], listener) =
        (["old", "new", "new"].map(Signer::new), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/keys?tenant=shop", listener.local_addr().unwrap());
    let symmetric = json!({"kty": "oct", "k": "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh"});
    let keys = Arc::new(Mutex::new(json!([old.public(), symmetric, {"kty": "unheard-of"}])));
    let login = tokio::spawn(publish(listener, keys.clone()));
    let shop = Shop::open_with(&[("SELLOUT_AUTH__JWKS_URL", &url)]).await;
    let statuses = async |token: String| {
        let client = shop.anyone.bearing(&token);
        [client.get("/api/me").await.status, client.get("/api/me").await.status]
    };
    let ann = || json!({"sub": "ann"});

    assert_eq!(statuses(old.sign(ann())).await, [200; 2]);
    assert_eq!(statuses(new.sign(ann())).await, [401; 2]);
    assert_eq!(statuses(sign(ann(), &"a".repeat(33))).await, [401; 2], "a published key was used as a secret");

    *keys.lock().unwrap() = json!([new.public()]);
    assert_eq!(statuses(new.sign(ann())).await, [200; 2]);
    assert_eq!(statuses(old.sign(ann())).await, [401; 2]);
    login.abort();
    assert_eq!(statuses(new.sign(ann())).await, [200; 2]);
    assert_eq!(statuses(stranger.sign(ann())).await, [401; 2]);
    shop.close().await;
}

#[tokio::test]
async fn a_logout_ends_one_token_on_every_gateway_and_survives_a_crash() {
    let mut shop = Shop::open().await;
    shop.admin.put("/api/admin/users/ann", json!({"password": "correct horse"})).await.ok();
    let log_in = async || {
        shop.anyone.post("/api/auth/login", json!({"username": "ann", "password": "correct horse"})).await.ok()
    };
    let [phone, laptop] = [log_in().await, log_in().await].map(|issued| issued["token"].as_str().unwrap().to_owned());

    assert_eq!(shop.anyone.bearing(&phone).post("/api/auth/logout", json!({})).await.status, 204);

    for url in shop.deployment.gateway_urls() {
        let phone = Client::new([url]).bearing(&phone);
        let refusal =
            eventually("the logout", async || Some(phone.get("/api/me").await).filter(|answer| answer.status != 200))
                .await;
        refusal.is(401, "unauthenticated", "logged out");
    }
    shop.deployment.nodes[0].process.restart().unwrap();
    shop.deployment.wait_until_ready().await;
    let first = Client::new([shop.deployment.gateway_urls().remove(0)]);
    eventually("the stored logout", async || (first.bearing(&phone).get("/api/me").await.status == 401).then_some(()))
        .await;
    first.bearing(&laptop).get("/api/me").await.ok();
    shop.close().await;
}
