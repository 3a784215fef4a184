//! What a crowd finds in the shop, and what it asks for.

use anyhow::Result;
use axum::http::{HeaderValue, Method, Uri};
use bytes::Bytes;
use serde::Serialize;
use serde_json::json;

use crate::Shop;

const PRICE: i64 = 1999;
const PLENTY: i64 = 1_000_000_000;
const CART_SKUS: usize = 1000;
const DISTINCT_CARTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// Everyone wants the same item of a sale that never runs out
    HotSale,
    /// A sale has one unit, and everyone else is refused
    SoldOut,
    /// Fewer buyers come back again and again, and send every request twice
    RepeatBuyers,
    /// Ordinary orders of one to five lines, over a thousand items
    Carts,
}

#[derive(Clone)]
pub struct Scenario {
    /// Names its sale, and starts the names of its items and buyers.
    pub name: String,
    pub buyers: usize,
    offer: Offer,
    copies: u64,
    balance: i64,
}

#[derive(Clone, Copy)]
enum Offer {
    Sale { units: i64, per_buyer: i64 },
    Catalogue,
}

/// Makes the crowd's requests.
pub(crate) struct Script {
    path: Uri,
    bearers: Vec<HeaderValue>,
    carts: Vec<Bytes>,
    copies: u64,
    keys: u64,
}

impl Scenario {
    pub fn of(profile: Profile, name: String) -> Self {
        let endless = Offer::Sale { units: PLENTY, per_buyer: PLENTY };
        let (buyers, offer, copies) = match profile {
            Profile::HotSale => (100_000, endless, 1),
            Profile::SoldOut => (100_000, Offer::Sale { units: 1, per_buyer: PLENTY }, 1),
            Profile::RepeatBuyers => (10_000, endless, 2),
            Profile::Carts => (100_000, Offer::Catalogue, 1),
        };
        Self { name, buyers, offer, copies, balance: PLENTY }
    }

    /// A sale of one unit a buyer, each of whom can just pay for it.
    pub fn drop_of(units: i64, buyers: usize, name: String) -> Self {
        Self { name, buyers, offer: Offer::Sale { units, per_buyer: 1 }, copies: 1, balance: PRICE }
    }

    pub(crate) async fn prepare(&self, shop: &Shop) -> Result<Script> {
        let mut random = fastrand::Rng::new();
        let mut buyers: Vec<_> = (0..self.buyers).map(|number| format!("{}-buyer-{number}", self.name)).collect();
        random.shuffle(&mut buyers);
        shop.credit(&buyers, self.balance).await?;

        let (path, carts) = match self.offer {
            Offer::Sale { units, per_buyer } => {
                shop.open_sale(&self.name, PRICE, units, per_buyer).await?;
                (
                    format!("/api/sales/{}/orders", self.name),
                    vec![json!({"lines": [{"sku": self.name, "quantity": 1}]})],
                )
            }
            Offer::Catalogue => {
                let skus = self.skus();
                shop.stock(&skus, PRICE, PLENTY).await?;
                let line = |_| json!({"sku": skus[fastrand::usize(..CART_SKUS)], "quantity": fastrand::u8(1..=3)});
                let cart = |_| json!({"lines": (0..random.u8(1..=5)).map(line).collect::<Vec<_>>()});
                ("/api/orders".to_owned(), (0..DISTINCT_CARTS).map(cart).collect())
            }
        };
        Ok(Script {
            path: shop.path_to(&path)?,
            bearers: buyers
                .iter()
                .map(|buyer| Ok(format!("Bearer {}", shop.token_for(buyer)?).try_into()?))
                .collect::<Result<_>>()?,
            carts: carts.iter().map(|cart| cart.to_string().into()).collect(),
            copies: self.copies,
            keys: random.u64(..),
        })
    }

    /// Takes its goods off the shelf, so that no real buyer can pay for them later.
    pub async fn close(&self, shop: &Shop) -> Result<()> {
        if let Offer::Sale { .. } = self.offer {
            shop.admin(Method::POST, &format!("sales/{}/end", self.name), json!({})).await?;
        }
        shop.settled().await?;
        shop.empty_stock(&self.skus()).await
    }

    fn skus(&self) -> Vec<String> {
        match self.offer {
            Offer::Sale { .. } => vec![self.name.clone()],
            Offer::Catalogue => (0..CART_SKUS).map(|number| format!("{}-item-{number}", self.name)).collect(),
        }
    }
}

impl Script {
    /// The crowd's request with this number. Copies of one request have neighbouring numbers.
    pub(crate) fn request(&self, number: u64) -> Result<sellout_runtime::PeerRequest> {
        let order = number / self.copies;
        let request = axum::http::Request::post(self.path.clone())
            .header("authorization", &self.bearers[order as usize % self.bearers.len()])
            .header("idempotency-key", self.keys.wrapping_add(order))
            .header("content-type", HeaderValue::from_static("application/json"));
        Ok(request.body(self.carts[order as usize % self.carts.len()].clone().into())?)
    }
}
