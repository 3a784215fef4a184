//! One run: a shop opens, goes through disorder, and is left to settle.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use sellout_contract::{Service, Time};
use sellout_order::{Command, SaleAction};
use sellout_runtime::Peers;
use sellout_runtime::ledger::Adjustment;
use serde_json::json;

use crate::people::{BUYERS, Request, SALES, SKUS, named, typed};
use crate::post::{Faults, Post};
use crate::promises::Witness;
use crate::services::{Services, Work};

const STEPS: u32 = 120;
const ROUNDS_TO_SETTLE: u32 = 200;

pub struct Story {
    /// Each batch, with what went in and what came out.
    pub lines: Vec<String>,
    /// How often each kind of thing happened, which shows that a run was not idle.
    pub tally: BTreeMap<String, u64>,
    pub outcome: Result<()>,
}

pub(crate) struct World<'a> {
    random: Rng,
    now: Time,
    services: Services<'a>,
    post: Post,
    witness: Witness,
    /// Sent, and not answered yet.
    asked: Vec<Request>,
    /// Every order and payment so far, any of which may come again.
    repeatable: Vec<Request>,
    lines: Vec<String>,
    tally: BTreeMap<String, u64>,
}

impl<'a> World<'a> {
    pub(crate) fn new(seed: u64, services: Services<'a>) -> Self {
        Self {
            random: Rng::with_seed(seed),
            now: named("2027-03-01T12:00:00Z"),
            services,
            post: Post::default(),
            witness: Witness::default(),
            asked: Vec::new(),
            repeatable: Vec::new(),
            lines: Vec::new(),
            tally: BTreeMap::new(),
        }
    }

    pub(crate) fn run(mut self) -> Story {
        let outcome =
            self.open().and_then(|()| (0..STEPS).try_for_each(|step| self.step(step))).and_then(|()| self.close());
        Story { lines: self.lines, tally: self.tally, outcome }
    }

    fn open(&mut self) -> Result<()> {
        let price = |sku| Command::PutItem(named(sku), typed(json!({"name": sku, "price": 250})));
        self.commit(Service::Order, Work { commands: SKUS.map(price).into(), ..Work::default() })?;
        for (book, holders, most) in [(Service::Stock, &SKUS[..], 20), (Service::Account, &BUYERS, 4000)] {
            let amounts: Vec<_> =
                holders.iter().map(|holder| (named(holder), self.random.i64(most / 8..most))).collect();
            self.witness.note_supply(book, &amounts);
            self.commit(
                book,
                Work { adjustments: vec![Adjustment::new(named("boss"), &named("1"), amounts)], ..Work::default() },
            )?;
        }
        self.asked.extend(SALES.map(|sale| Request::put_sale(named(sale), self.now, &mut self.random)));
        self.post.faults = Faults::drawn(&mut self.random);
        self.lines.push(format!("{:?}", self.post.faults));
        Ok(())
    }

    fn step(&mut self, step: u32) -> Result<()> {
        self.now = self.now.after(Duration::from_millis(self.random.u64(..1000)));
        let request = match self.random.choice(&self.repeatable).filter(|_| self.random.u8(..5) == 0) {
            Some(again) => again.clone(),
            None => Request::drawn(step, &self.witness, self.now, &mut self.random),
        };
        self.repeatable.extend(matches!(request, Request::Buy { .. } | Request::Pay(..)).then(|| request.clone()));
        self.asked.push(request);
        for service in Peers::SERVICES {
            if self.random.bool() {
                self.serve(service)?;
            }
        }
        if self.random.u8(..20) == 0 {
            let stuck = sellout_order::stuck(self.services.tables(Service::Order), self.now, Default::default())?;
            self.send_again(stuck)?;
        }
        self.witness.check_always(&mut self.services)
    }

    /// The faults stop. Only what a message was lost about is sent again, so no repair can hide a missing event.
    fn close(&mut self) -> Result<()> {
        self.post.faults = Faults::default();
        self.settle()?;
        self.asked.extend(SALES.map(|sale| Request::Sale(named(sale), SaleAction::End)));
        let lost = self.post.take_lost();
        self.send_again(lost)?;
        self.settle()?;
        self.witness.check_always(&mut self.services)?;
        self.witness.check_at_rest(&mut self.services)
    }

    fn settle(&mut self) -> Result<()> {
        for round in 0.. {
            ensure!(round < ROUNDS_TO_SETTLE, "the messages never stop");
            self.now = self.now.after(Duration::from_secs(30));
            Peers::SERVICES.into_iter().try_for_each(|service| self.serve(service))?;
            if self.post.is_empty()
                && sellout_order::due(self.services.tables(Service::Order), self.now.after(Duration::from_secs(30)))?
                    .is_empty()
            {
                break;
            }
        }
        Ok(())
    }

    fn send_again(&mut self, wanted: sellout_contract::Resend) -> Result<()> {
        self.commit(Service::Order, Work { commands: Command::resending(wanted).collect(), ..Work::default() })
            .map(drop)
    }

    /// One batch. A crash may come before its commit, or after it and before anyone has heard.
    fn serve(&mut self, service: Service) -> Result<()> {
        let events = self.post.take(service, self.now, &mut self.random);
        let (mut requests, mut commands) = (Vec::new(), Vec::new());
        if service == Service::Order {
            requests = std::mem::take(&mut self.asked);
            self.random.shuffle(&mut requests);
            commands.extend(requests.iter().map(Request::command));
            commands.extend(sellout_order::due(self.services.tables(service), self.now)?);
        }
        let crashes = self.random.f64() < self.post.faults.crash;
        if crashes {
            self.note(format!("{service} crashes"));
            events.iter().for_each(|event| self.post.put_back(service, event.clone(), self.now));
            self.asked.extend(requests.clone());
            if self.random.bool() {
                return Ok(());
            }
        }
        let owed = requests.iter().map(|request| Witness::is_owed(request, &requests, &mut self.services, self.now));
        let owed = owed.collect::<Result<Vec<_>>>()?;
        let answers = self.commit(service, Work { events, commands, ..Work::default() })?;
        if service == Service::Order {
            Witness::check_deadlines(&mut self.services, self.now)?;
        }
        for ((request, answer), is_owed) in requests.iter().zip(answers).zip(owed).filter(|_| !crashes) {
            self.lines.push(format!("  {request:?}"));
            self.note(answer.as_ref().map_or_else(|refusal| <&str>::from(refusal.code), |_| "answered").to_owned());
            self.witness.note_answer(request, &answer, is_owed)?;
        }
        Ok(())
    }

    fn commit(
        &mut self,
        service: Service,
        work: Work,
    ) -> Result<Vec<Result<sellout_order::Answer, sellout_contract::Refusal>>> {
        if work.events.is_empty() && work.commands.is_empty() && work.adjustments.is_empty() {
            return Ok(Vec::new());
        }
        let heard: Vec<_> = work.events.iter().map(sellout_contract::Event::id).collect();
        self.lines.push(format!("{} {service} hears {heard:?}", self.now));
        let done = self.services.commit(service, self.now, work)?;
        for event in &done.events {
            self.lines.push(format!("  publishes {}", event.id()));
            *self.tally.entry(event.kind.to_string()).or_default() += 1;
            self.witness.note_event(event, self.now)?;
            self.post.publish(event, self.now, &mut self.random);
        }
        Ok(done.answers)
    }

    fn note(&mut self, what: String) {
        self.lines.push(format!("  {what}"));
        *self.tally.entry(what).or_default() += 1;
    }
}
