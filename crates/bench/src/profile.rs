//! What a crowd finds in the shop, and what it asks for.

use anyhow::Result;
use axum::http::{HeaderValue, Method, Uri};
use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Shop;

pub(crate) const PRICE: i64 = 1999;
const PLENTY: i64 = 1_000_000_000;
/// A queue is longer, but the hot sale beside it should be the usual one.
const USUAL_BUYERS: usize = 100_000;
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
    /// A hot sale, and then a million buyers who queue for another
    Queue,
    /// A hot sale, during which 100,000 holds in another expire together
    Holds,
}

#[derive(Clone)]
pub struct Scenario {
    /// Names its sale, and starts the names of its items and buyers.
    pub name: String,
    pub buyers: usize,
    pub(crate) profile: Profile,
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
    pub(crate) method: Method,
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
            Profile::HotSale | Profile::Holds => (100_000, endless, 1),
            Profile::Queue => (1_000_000, endless, 1),
            Profile::SoldOut => (100_000, Offer::Sale { units: 1, per_buyer: PLENTY }, 1),
            Profile::RepeatBuyers => (10_000, endless, 2),
            Profile::Carts => (100_000, Offer::Catalogue, 1),
        };
        Self { name, buyers, profile, offer, copies, balance: PLENTY }
    }

    /// A sale of one unit a buyer, each of whom can just pay for it.
    pub fn drop_of(units: i64, buyers: usize, name: String) -> Self {
        Self {
            name,
            buyers,
            profile: Profile::SoldOut,
            offer: Offer::Sale { units, per_buyer: 1 },
            copies: 1,
            balance: PRICE,
        }
    }

    pub(crate) async fn prepare(&self, shop: &Shop) -> Result<Script> {
        let buyers = buyers_of(
            &self.name,
            if self.profile == Profile::Queue { self.buyers.min(USUAL_BUYERS) } else { self.buyers },
        );
        shop.credit(&buyers, self.balance).await?;
        let script = match self.offer {
            Offer::Sale { units, per_buyer } => {
                shop.open_sale(&self.name, PRICE, units, per_buyer).await?;
                Script::for_one_unit(shop, &self.name, "orders", buyers.len())?
            }
            Offer::Catalogue => {
                let skus = self.skus();
                shop.stock(&skus, PRICE, PLENTY).await?;
                let line = |_| json!({"sku": skus[fastrand::usize(..CART_SKUS)], "quantity": fastrand::u8(1..=3)});
                let cart = |_| json!({"lines": (0..fastrand::u8(1..=5)).map(line).collect::<Vec<_>>()});
                Script::new(shop, "/api/orders", &buyers, (0..DISTINCT_CARTS).map(cart))?
            }
        };
        Ok(Script { copies: self.copies, ..script })
    }

    pub(crate) fn second_sale(&self) -> Option<String> {
        matches!(self.profile, Profile::Queue | Profile::Holds).then(|| format!("{}-{}", self.name, self.profile))
    }

    /// Takes its goods off the shelf, so that no real buyer can pay for them later.
    pub async fn close(&self, shop: &Shop) -> Result<()> {
        for sale in self.skus().iter().filter(|_| matches!(self.offer, Offer::Sale { .. })) {
            shop.end_sale(sale).await?;
        }
        // Units that unsettled orders give back later would stay, but that is no reason to leave all the rest.
        let settled = shop.settled().await;
        shop.empty_stock(&self.skus()).await.and(settled.map(drop))
    }

    fn skus(&self) -> Vec<String> {
        match self.offer {
            Offer::Sale { .. } => [self.name.clone()].into_iter().chain(self.second_sale()).collect(),
            Offer::Catalogue => (0..CART_SKUS).map(|number| format!("{}-item-{number}", self.name)).collect(),
        }
    }
}

fn buyers_of(name: &str, count: usize) -> Vec<String> {
    let mut buyers: Vec<_> = (0..count).map(|number| format!("{name}-buyer-{number}")).collect();
    fastrand::shuffle(&mut buyers);
    buyers
}

impl Script {
    fn new(shop: &Shop, route: &str, buyers: &[String], carts: impl Iterator<Item = Value>) -> Result<Self> {
        let bearer = |buyer: &String| Ok(format!("Bearer {}", shop.token_for(buyer)?).try_into()?);
        Ok(Self {
            method: Method::POST,
            path: shop.path_to(route)?,
            bearers: buyers.iter().map(bearer).collect::<Result<_>>()?,
            carts: carts.map(|cart| cart.to_string().into()).collect(),
            copies: 1,
            keys: fastrand::u64(..),
        })
    }

    /// `route` is the sale's `orders` or its `queue`.
    pub(crate) fn for_one_unit(shop: &Shop, sale: &str, route: &str, buyers: usize) -> Result<Self> {
        let cart = json!({"lines": [{"sku": sale, "quantity": 1}]});
        Self::new(shop, &format!("/api/sales/{sale}/{route}"), &buyers_of(sale, buyers), [cart].into_iter())
    }

    /// Starts after so many buyers.
    pub(crate) fn skip(&mut self, buyers: usize) {
        self.bearers.rotate_left(buyers);
    }

    /// The crowd's request with this number. Copies of one request have neighbouring numbers.
    pub(crate) fn request(&self, number: u64) -> Result<sellout_runtime::PeerRequest> {
        let order = number / self.copies;
        let request = axum::http::Request::builder()
            .method(&self.method)
            .uri(self.path.clone())
            .header("authorization", &self.bearers[order as usize % self.bearers.len()])
            .header("idempotency-key", self.keys.wrapping_add(order))
            .header("content-type", HeaderValue::from_static("application/json"));
        let cart = (self.method == Method::POST).then(|| self.carts[order as usize % self.carts.len()].clone());
        Ok(request.body(cart.unwrap_or_default().into())?)
    }
}
