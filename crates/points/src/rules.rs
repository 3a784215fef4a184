use std::num::NonZeroU32;
use std::time::Duration;

use sellout_contract::{Code, Data, Event, EventType, Holder, Refusal, Service, Stats, Status};
use sellout_runtime::ledger::{Book, Claim};

pub struct Points {
    /// One point for each so many minor units of a paid total, rounded down.
    pub per: NonZeroU32,
}

impl Book for Points {
    const SERVICE: Service = Service::Points;
    const HEARS: &'static [EventType] = &[EventType::OrderPaid, EventType::OrderRefunded, EventType::ProbeSent];
    /// Nobody waits for points.
    const PATIENCE: Duration = Duration::from_millis(100);
    const IS_AWAITED: bool = false;
    const TOTAL: Option<&'static str> = Some(Stats::POINTS_ISSUED);

    fn claim(&self, event: &Event) -> Option<Claim> {
        let Data::Order(order) = &event.data else { return None };
        let per = i64::from(self.per.get());
        let award = [(Holder::from(&order.buyer), order.total.minor_units() / per)];
        matches!(order.status, Status::Paid | Status::Refunded).then(|| Claim { per, ..Claim::for_order(order, award) })
    }

    fn receipt(_: &Event, _taken: bool) -> Option<Event> {
        None
    }

    fn shortfall(buyer: &Holder, points: i64) -> Refusal {
        Code::InsufficientBalance.because(format!("{buyer:?} has only {points} points"))
    }
}
