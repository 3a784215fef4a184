//! Who owns which path. What is not listed here cannot be reached from outside.

use axum::http::Method;
use percent_encoding::percent_decode_str;
use sellout_contract::limits::{MAX_BODY_BYTES, MAX_BULK_BODY_BYTES, MAX_FILE_BYTES};
use sellout_contract::{SaleId, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub(crate) target: Target,
    pub(crate) access: Access,
    pub(crate) body_limit: usize,
    pub(crate) places_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Service(Service),
    Gateway,
}

/// The gateway's coarse check. Each handler makes the exact one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Anyone,
    Signed,
    /// An admin or a payment system.
    Staff,
    Admin,
}

impl Route {
    pub(crate) fn of(method: &Method, path: &str) -> Option<Self> {
        use Access::*;
        use Service::*;

        let mut segments = path.split('/').skip(1);
        let [segments @ .., action]: [&str; 5] = std::array::from_fn(|_| segments.next().unwrap_or(""));
        let to = Target::Service;
        let (target, access) = match segments {
            ["api", "sales", _, "orders" | "queue"] | ["api", "orders", ..] => (to(Order), Signed),
            ["api", "admin", "orders", _] if action == "payments" => (to(Order), Staff),
            ["api", "admin", "refunds-due", _] => (to(Order), Staff),
            ["api", "sales" | "items", ..] => (to(Order), Anyone),
            ["api", "admin", "sales", _] if ["preheat", "pulse"].contains(&action) => (Target::Gateway, Admin),
            ["api", "admin", "sales" | "items" | "actions", _] => (to(Order), Admin),
            ["api", "admin", "ledgers", "stock"] => (to(Stock), Admin),
            ["api", "admin", "credits" | "users", _] | ["api", "admin", "ledgers", "account"] => (to(Account), Admin),
            ["api", "admin", "ledgers", "points"] => (to(Points), Admin),
            ["api", "admin", ..] => (Target::Gateway, Admin),
            ["api", "me", ..] | ["api", "auth", "logout", _] => (Target::Gateway, Signed),
            ["api", "auth" | "shop", ..] | ["" | "console" | "assets" | "docs" | "openapi.json", ..] => {
                (Target::Gateway, Anyone)
            }
            _ => return None,
        };
        let is_orders = matches!(segments, ["api", "sales", _, "orders"] | ["api", "orders", "", _]);
        let body_limit = match segments {
            ["api", "admin", "imports", _] => MAX_FILE_BYTES,
            ["api", "admin", "stock" | "credits", _] => MAX_BULK_BODY_BYTES,
            _ => MAX_BODY_BYTES,
        };
        Some(Self { target, access, body_limit, places_order: is_orders && method == Method::POST })
    }
}

/// The sale, if this is an order from one.
pub(crate) fn sale_ordered_from(method: &Method, path: &str) -> Option<SaleId> {
    let sale = path
        .strip_prefix("/api/sales/")?
        .strip_suffix("/orders")
        .filter(|sale| method == Method::POST && !sale.contains('/'))?;
    percent_decode_str(sale).decode_utf8().ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_paths_reach_no_internal_route_and_no_admin_route_unguarded() {
        let paths = [
            "/api/admin/sales/a/preheat",
            "/api/sales/a/orders",
            "/api/admin/ledgers/stock/a",
            "/internal/stats",
            "/docs/a",
        ];
        sellout_testbed::fuzz_text(&paths, |path| {
            if let Some(route) = Route::of(&Method::POST, path) {
                assert!(
                    !path.starts_with("/internal/")
                        && (matches!(route.access, Access::Admin | Access::Staff) || !path.starts_with("/api/admin/"))
                );
                assert!(sale_ordered_from(&Method::POST, path).is_none() || route.access == Access::Signed);
            }
        });
    }
}
