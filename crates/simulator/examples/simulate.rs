use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use sellout_simulator::{Bug, Simulator};

#[derive(Parser)]
struct Args {
    /// Run this many seeds, from 0
    #[arg(long, default_value_t = 100_000)]
    seeds: u64,
    /// Replay this one, and print all that happens
    #[arg(long)]
    seed: Option<u64>,
}

fn main() -> Result<()> {
    let Args { seeds, seed } = Args::parse();
    if let Some(seed) = seed {
        let story = Simulator::new()?.run(seed, Bug::default())?;
        println!("{}", story.lines.join("\n"));
        return story.outcome;
    }
    let (next, began, mut tally) = (AtomicU64::new(0), Instant::now(), BTreeMap::<_, u64>::new());
    thread::scope(|threads| {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        for worker in Vec::from_iter((0..cores).map(|_| threads.spawn(|| run_seeds(&next, seeds)))) {
            let own = worker
                .join()
                .map_err(|_| anyhow!("the rules panicked near seed {}", next.load(Ordering::Relaxed)))??;
            own.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
        }
        anyhow::Ok(())
    })?;
    tally.iter().for_each(|(what, count)| println!("{count:>12}  {what}"));
    println!("The promises held for {seeds} seeds, in {:.0?}.", began.elapsed());
    Ok(())
}

fn run_seeds(next: &AtomicU64, seeds: u64) -> Result<BTreeMap<String, u64>> {
    let (mut simulator, mut tally) = (Simulator::new()?, BTreeMap::new());
    for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds) {
        let story = simulator.run(seed, Bug::default())?;
        let outcome = story.outcome.inspect_err(|_| next.store(seeds, Ordering::Relaxed));
        outcome.with_context(|| format!("a promise broke: replay it with `cargo xtask simulate --seed {seed}`"))?;
        story.tally.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
    }
    Ok(tally)
}
