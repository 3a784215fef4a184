//! The log on standard error.
//!
//! Only Sellout's own lines are written, because libraries log frames and parameters that can hold secrets. A reader
//! that stalls costs lines, and never an order.

use std::fmt;
use std::io::{IsTerminal, stderr};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sellout_runtime::{Limiter, Live, Rate, live};
use serde::Deserialize;
use tracing::subscriber::Interest;
use tracing::{Event, Metadata, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, format, layer};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, registry};

/// For each place in the code that logs, so that a flood of one line hides no other.
const SAME_LINE: Rate = Rate { interval: Duration::from_millis(500), burst: 50 };
const LINES_WAITING: usize = 4096;

static SETTINGS: LazyLock<Live<Settings>> =
    LazyLock::new(|| live(Settings { level: Level::Info, format: Format::Text }));
static LEFT_OUT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Settings {
    level: Level,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warn,
    Info,
    /// Leaves no line out.
    Debug,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    Json,
}

/// Never logs beyond `ceiling`. Dropping the guard writes the lines that wait.
pub fn start(ceiling: Level) -> WorkerGuard {
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(LINES_WAITING).thread_name("log").finish(stderr());
    let lines = layer().with_ansi(stderr().is_terminal()).event_format(AsConfigured).with_writer(writer);
    registry().with(Sieve { ceiling, limiter: Limiter::new(0) }).with(lines.log_internal_errors(false)).init();
    guard
}

pub fn configure(settings: Settings) {
    SETTINGS.store(settings.into());
}

pub(crate) fn lines_left_out() -> u64 {
    LEFT_OUT.load(Ordering::Relaxed)
}

struct Sieve {
    ceiling: Level,
    limiter: Limiter,
}

impl Sieve {
    fn level(&self) -> Level {
        SETTINGS.load().level.min(self.ceiling)
    }
}

impl<S: Subscriber> Layer<S> for Sieve {
    fn register_callsite(&self, line: &'static Metadata<'static>) -> Interest {
        if line.target().starts_with("sellout") { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, line: &Metadata<'_>, _: Context<'_, S>) -> bool {
        use tracing::Level as Of;
        line.target().starts_with("sellout")
            && *line.level() <= [Of::ERROR, Of::WARN, Of::INFO, Of::DEBUG][self.level() as usize]
    }

    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let place = self.limiter.bucket(event.metadata().name().as_bytes());
        let passes = self.level() == Level::Debug || self.limiter.admit(place, SAME_LINE).is_ok();
        LEFT_OUT.fetch_add((!passes).into(), Ordering::Relaxed);
        passes
    }
}

struct AsConfigured;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, DefaultFields> for AsConfigured {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, DefaultFields>,
        to: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let text = format().with_target(false);
        match SETTINGS.load().format {
            Format::Text => text.format_event(context, to, event),
            Format::Json => text.json().flatten_event(true).format_event(context, to, event),
        }
    }
}
